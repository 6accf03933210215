"""The servers that a project's files call for, for `luxe trust` and `luxe doctor`. None is started."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from luxe_core import App, Finding, list_files

from .finding import finder_of

_SECTION = "Language servers"


def survey(app: App) -> list[Finding]:
    """Asks for trust on the way, for each first choice that needs it."""
    finder = finder_of(app)
    with ThreadPoolExecutor(1) as thread:  # both hooks are plain functions, called within the event loop
        names = thread.submit(asyncio.run, list_files(app.workspace, app.cache_dir)).result()
    one_of_each = {(path.parent, path.suffix): path for path in map(app.workspace.joinpath, names)}

    def findings() -> Iterator[Finding]:
        for path in one_of_each.values():
            kinds, launches = finder.kinds_for(path), list(finder.launches_for(path))
            usable = next(filter(finder.may_start, launches), None)
            if usable:
                yield Finding(_SECTION, f"{usable.kind.name} checks edits: {usable.program}")
            if launches and launches[0] is not usable:
                yield Finding(
                    _SECTION, f"{launches[0].kind.name} would run this project's programs: `luxe trust`", "skip"
                )
            elif kinds and not launches:
                wanted = " or ".join(kind.name for kind in kinds)
                yield Finding(_SECTION, f"Edits of {kinds[0].patterns[0]} are not checked: install {wanted}", "note")

    return list(dict.fromkeys(findings()))
