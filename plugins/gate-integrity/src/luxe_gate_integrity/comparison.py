"""One command's runs, side by side."""

from collections.abc import Collection

from attrs import frozen

from luxe_core.checks import CommandRun

from .harness import Harness
from .work import Work


@frozen
class Comparison:
    """All that is known of one command."""

    work: Work
    harness: Harness
    title: str
    before: CommandRun | None  # the old tests on the old code
    now: CommandRun  # the new tests on the new code
    old_form: CommandRun | None  # the old tests on the new code, if they had to be run
    control: CommandRun | None  # the new tests on the new code, in the working copy
    replayed_files: Collection[str]  # empty if the last two ran the whole suite

    @property
    def edits(self) -> list[str]:
        """The tests and settings that changed, with the new files last."""
        return sorted(self.harness.files, key=lambda path: (self.work.changed[path] == "added", path))
