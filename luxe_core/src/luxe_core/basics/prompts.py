"""Prompts, which are prose in text files beside the code that sends them."""

import sys
from pathlib import Path
from string import Template


def prompt_text(package: str | None, name: str, /, **values: object) -> str:
    """The text of `prompts/NAME.md` in a package, with each `$value` filled in. Pass `__package__`."""
    folder = Path(sys.modules[package or ""].__path__[0], "prompts")
    return Template((folder / f"{name}.md").read_text("utf-8")).substitute(values).strip()
