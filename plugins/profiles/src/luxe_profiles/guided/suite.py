"""Telling tests from code, by their file names."""

import re
from collections.abc import Sequence

_TEST_FILE = r"(?i)(\b|_)(tests?|spec)(\b|_)"


def is_test_file(file: str) -> bool:
    return re.search(_TEST_FILE, file) is not None


def has_tests(files: Sequence[str]) -> bool:
    """Rust keeps its tests beside the code, so its manifest stands for them."""
    return any(is_test_file(file) or file == "Cargo.toml" for file in files)
