"""Makes any Python that starts in a working copy import the copy's code.

An interpreter that was not copied, such as Conda's or the system's, may hold an editable install of the original.
Luxe puts this folder on PYTHONPATH, so Python imports this file once the installs have had their say. It runs on the
project's Python, which may be far older than Luxe's, so its types are in comments.
"""

import os
import sys
from importlib import import_module, util

MYPY = False
if MYPY:
    from typing import Any  # noqa: F401

_COPY = os.environ.get("LUXE_COPY", "")
_ORIGINALS = [folder for folder in os.environ.get("LUXE_COPY_OF", "").split(os.pathsep) if folder]


def _in_the_copy(path):
    # type: (str) -> str
    real = os.path.realpath(path)
    for original in _ORIGINALS:
        if (real + os.sep).startswith(original + os.sep) and "-packages" not in real:
            return _COPY + real[len(original) :]
    return path


class _Redirected:
    """Wraps an editable install's finder, and answers with the same file in the copy."""

    def __init__(self, finder):
        # type: (Any) -> None
        self._finder = finder

    def __getattr__(self, name):
        # type: (str) -> Any
        return getattr(self._finder, name)

    def find_spec(self, name, path=None, target=None):
        # type: (str, Any, Any) -> Any
        spec = self._finder.find_spec(name, path, target)
        if not spec or not spec.has_location:
            return spec
        moved = _in_the_copy(spec.origin)
        if moved == spec.origin:
            return spec
        return util.spec_from_file_location(name, moved) if os.path.exists(moved) else None


def _is_editable_finder(finder):
    # type: (Any) -> bool
    return "editable" in getattr(finder, "__module__", "") and hasattr(finder, "find_spec")


def _run_the_usual_sitecustomize():
    # type: () -> None
    this = sys.modules.pop(__name__)
    try:
        import_module(__name__)
    except ImportError:
        sys.modules[__name__] = this


sys.path[:] = [_in_the_copy(entry) for entry in sys.path if entry != os.path.dirname(__file__)]
sys.meta_path[:] = [_Redirected(finder) if _is_editable_finder(finder) else finder for finder in sys.meta_path]
_run_the_usual_sitecustomize()
