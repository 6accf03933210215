"""What the word at the cursor may become: a `/command`, its argument, or an `@file`."""

import posixpath
import re
from contextlib import suppress
from functools import cached_property
from itertools import islice

from luxe_core import App, LuxeError, list_files

from .menu import Item
from .slash import argument_choices, every_command

_MOST_RANKED, _MOST_OFFERED = 2000, 50
_LONGEST_MENTION = 500


class Completer:
    """Suggests how to finish a word."""

    def __init__(self, app: App) -> None:
        self._app = app
        self._files: dict[str, str] = {}  # each name, with its lower case

    @cached_property
    def _commands(self) -> dict[str, str]:
        """Not before the first frame, since finding them reads files and loads services."""
        return every_command(self._app)

    async def find_files(self) -> None:
        with suppress(LuxeError, OSError):
            names = await list_files(self._app.workspace, self._app.cache_dir)
            self._files = {name: name.lower() for name in sorted(names, key=len)}

    def complete(self, before: str, *, is_first_line: bool) -> tuple[str, list[Item]]:
        """The word that ends the line's text before the cursor, and what may replace it."""
        word, options = self._command_options(before) if is_first_line else ("", {})
        if options:
            matching = [
                Item(label, detail) for label, detail in options.items() if label.lower().startswith(word.lower())
            ]
            return word, sorted(matching, key=lambda item: item.label != word.lower())
        if mention := re.search(r"(?<!\S)@(\S*)\Z", before[-_LONGEST_MENTION:]):
            names = self._matching_files(mention[1].lower())
            return mention[0], [Item(name, value=f'@"{name}"' if " " in name else f"@{name}") for name in names]
        return "", []

    def _command_options(self, before: str) -> tuple[str, dict[str, str]]:
        """If a command or its first argument is being typed: that word, and all that it could be, with details."""
        if re.fullmatch(r"/\S*", before):
            return before, {f"/{name}": does for name, does in self._commands.items()}
        if command := re.fullmatch(r"/([\w-]+) +(\S*)", before):
            name, word = command.groups()
            return word, argument_choices(self._app, name)
        return "", {}

    def _matching_files(self, query: str) -> list[str]:
        """Those that hold the text, or else its letters in order. A match in the file's own name ranks first."""
        found = list(islice((name for name, lower in self._files.items() if query in lower), _MOST_RANKED))
        if not found:
            scattered = re.compile("".join(f"[^{letter}]*+{letter}" for letter in map(re.escape, query)))
            found = list(islice((name for name, lower in self._files.items() if scattered.match(lower)), _MOST_OFFERED))

        def rank(name: str) -> tuple[bool, bool]:
            file_name = posixpath.basename(self._files[name])
            return not file_name.startswith(query), query not in file_name

        return sorted(found, key=rank)[:_MOST_OFFERED]
