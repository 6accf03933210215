"""JUnit XML: pytest's, and that of any runner whose reports the user names."""

import glob
import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from attrs import frozen

from luxe_core.runners import Report

from .stage import Collector, Stage, Status, Tally

_SOURCE_FOLDERS = ("src/test/java", "src/test/kotlin", "src/test/scala", "src/test/groovy")
_SOURCE_SUFFIXES = (".java", ".kt", ".scala", ".groovy")


@frozen
class Case:
    """A `<testcase>` element."""

    file: str
    classname: str
    name: str
    status: Status
    message: str
    text: str


def read_cases(document: bytes) -> Iterator[Case]:
    """Nothing for a document that is cut short, as when its runner was killed."""
    import junitparser

    try:
        suites = junitparser.JUnitXml.fromstring(document)
    except (SyntaxError, junitparser.JUnitXmlError):
        return
    for case in (case for suite in suites for case in suite):
        problems = [each for each in case.result if not isinstance(each, junitparser.Skipped)]
        status: Status = "failed" if problems else "skipped" if case.result else "passed"
        message, text = (problems[0].message or "", problems[0].text or "") if problems else ("", "")
        file = case._elem.get("file", "")  # the library has no attribute for it
        yield Case(file, case.classname or "", case.name or "", status, message, text)


def arrange(stage: Stage, pattern: str) -> dict[str, Collector]:
    def stamps() -> dict[Path, int]:
        paths = (stage.cwd / name for name in sorted(glob.glob(pattern, root_dir=stage.cwd, recursive=True)))
        return {path: os.stat(path).st_mtime_ns for path in paths if path.is_file()}

    @cache
    def file_of(given: str, classname: str) -> str:
        """Many runners put the file in the class's name, and JVM classes are filed by their package."""
        stem = classname.partition("$")[0].replace(".", "/")
        of_class = [
            f"{folder}/{stem}{suffix}" for folder, suffix in zip(_SOURCE_FOLDERS, _SOURCE_SUFFIXES, strict=True)
        ]
        found = (path for name in filter(None, (given, classname, *of_class)) for path in stage.find(name))
        return next((stage.relative(path) for path in found if path.is_file()), "")

    stale = stamps()  # an earlier run's reports must not speak for this one

    def collect(output: str) -> Report | None:
        tally = Tally(stage)
        for path, stamp in stamps().items():
            for case in read_cases(path.read_bytes()) if stale.get(path) != stamp else ():
                file = file_of(case.file, case.classname)
                owner = "" if file and file.endswith(case.classname) else case.classname
                tally.add(file, "::".join(filter(None, (owner, case.name))), case.status, case.message or case.text)
        return tally.report() if tally.outcomes else None

    return {"junit": collect}
