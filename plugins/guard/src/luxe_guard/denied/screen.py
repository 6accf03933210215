"""Taking what denied files hold out of a result, but for the lines that the agent could read elsewhere."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from luxe_core import App, Call, Effect, Read, Run
from luxe_guard.denied.diffs import FILE_IN_A_DIFF
from luxe_guard.denied.files import DeniedFiles
from luxe_guard.denied.lines import Sighting
from luxe_guard.denied.passages import SightingsByLine, quotations, worth_noting
from luxe_guard.denied.readable import ReadableLines

_NOTE = "[Text from files that the user's rules keep from you is masked or left out. Do not work round that.]"
_HISTORY_THROUGH_A_PIPE = (
    r"\bgit\b.{0,200}?\s(show|diff|grep|archive|-p|--patch)\b"
    r".{0,500}?(\|(?!\s*(head|cat|wc)\b|\|)|(?<!2)>)"  # `head` keeps the headers that name the files
)


class Screen:
    """Stands between one workspace's programs and the model. It is also the `Screening` service."""

    def __init__(self, app: App, denied: DeniedFiles) -> None:
        self.denied = denied
        self._app = app
        self._readable = ReadableLines(app, denied)

    async def before_call(self, call: Call, effects: Sequence[Effect]) -> None:
        self.denied.refresh()  # now, since the call may move or delete them
        if any(isinstance(effect, Run) and re.search(_HISTORY_THROUGH_A_PIPE, effect.script) for effect in effects):
            await self.denied.learn_history()
        self._readable.add_models_words("\n".join(_texts_in(call.arguments)))

    async def screened_result(self, text: str, effects: Sequence[Effect]) -> str:
        if any(isinstance(effect, Run) for effect in effects):
            self.denied.refresh()
        text = self._app.mask(text)  # with the secrets that have just been learnt
        screened = await self._screened(text, [str(effect.path) for effect in effects if isinstance(effect, Read)])
        return text if screened == text else f"{screened}\n{_NOTE}"

    async def screened(self, texts: Sequence[str]) -> list[str]:
        self.denied.find_all()
        return [await self._screened(self._app.mask(text)) for text in texts]

    async def _screened(self, text: str, just_read: Sequence[str] = ()) -> str:
        text = FILE_IN_A_DIFF.sub(self._without_denied_changes, text)
        if not self.denied.lines.characters:
            return text
        lines = text.split("\n")
        seen = {line: worth_noting(line, list(self.denied.lines.sightings(line))) for line in set(lines)}
        quoted = self._still_quoted({number: seen[line] for number, line in enumerate(lines)})
        if quoted:
            await self._readable.search(chain.from_iterable(quoted.values()), just_read)
        for number, sightings in self._still_quoted(quoted).items():
            lines[number] = self._masked(lines[number], sightings)
        return "\n".join(lines)

    def _without_denied_changes(self, part: re.Match[str]) -> str:
        return part["header"] if self.denied.file_of(part) else part[0]

    def _still_quoted(self, sightings: SightingsByLine) -> SightingsByLine:
        """The quotations that are left without the lines that are known to be readable."""
        unreadable = {
            number: [sighting for sighting in on_the_line if sighting.text not in self._readable]
            for number, on_the_line in sightings.items()
        }
        return quotations({number: on_the_line for number, on_the_line in unreadable.items() if on_the_line})

    def _masked(self, line: str, sightings: Iterable[Sighting]) -> str:
        kept, position = [], 0
        for start, text, _ in sorted(sightings):
            if start >= position:
                kept += [line[position:start], self._app.secrets.mask_text]
            position = max(position, start + len(text))
        self._app.secrets.has_masked = True  # so the mask is never written in place of the line
        return "".join([*kept, line[position:]])


def _texts_in(argument: object) -> Iterator[str]:
    if isinstance(argument, str):
        yield argument
    elif isinstance(argument, dict | list | tuple):
        for part in argument.values() if isinstance(argument, dict) else argument:
            yield from _texts_in(part)
