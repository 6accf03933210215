"""Comparing paths as the file system does."""

import sys

IGNORES_CASE = sys.platform == "darwin"  # unless someone has formatted a volume otherwise


def fold(path: str) -> str:
    """A path in the form in which it is compared."""
    return path.lower() if IGNORES_CASE else path


def inside(path: str, folder: str) -> bool:
    """Whether a path is a folder, or below it."""
    return fold(f"{path}/").startswith(fold(folder.rstrip("/") + "/"))
