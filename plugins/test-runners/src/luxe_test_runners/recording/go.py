"""go test, which lists every test with -v or -json."""

import re
from functools import partial
from pathlib import Path

from luxe_core.runners import Report

from .. import output as text_reports
from .stage import Collector, Stage, Status, Tally

_STATUSES: dict[str, Status] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_PACKAGE_END = re.compile(r"(?m)^(ok|FAIL|\?) *\t(\S+)(.*)$")


def arrange(stage: Stage) -> dict[str, Collector]:
    # Not -json, which in GOFLAGS would also change what `go list` and `go vet` print for a script.
    flags = "-v"
    wanted = [stage.root / file for file in stage.selection.files if file.endswith("_test.go")]
    if names := [name for file in wanted for name in _tests_in(file)]:
        flags += f" -run=^({'|'.join(names)})$"
    stage.put_first("GOFLAGS", flags, " ")
    return {"go": partial(_collect, stage)}


def _tests_in(file: Path) -> list[str]:
    text = file.read_text("utf-8", "replace") if file.is_file() else ""
    return re.findall(r"(?m)^func ((?:Test|Example|Fuzz)\w*)\(", text)


def _collect(stage: Stage, output: str) -> Report | None:
    report = text_reports.go(output)
    if not report or (report.passed is None and report.failed):  # without -v it names only the failures
        return None
    tally, modules = Tally(stage, complete=report.complete), _modules(stage)
    why = {failure.test: (failure.message, failure.location) for failure in report.failures}
    output, start = text_reports.go_text(output), 0
    for end in _PACKAGE_END.finditer(output):
        text, start = output[start : end.start()], end.end()
        files = sorted(_folder_of(end[2], modules, stage.cwd).glob("*_test.go"))
        file_of = {name: stage.relative(file) for file in files for name in _tests_in(file)}
        statuses = _listed(text, package_failed=end[1] == "FAIL")
        for path, status in statuses.items():
            name = path.replace("/", "::")
            tally.add(file_of.get(path.partition("/")[0], end[2]), name, status, *why.get(name, ()))
        if end[1] == "FAIL" and "failed" not in statuses.values():  # it did not build, or it crashed
            for file in list(map(stage.relative, files)) or [end[2]]:
                tally.add(file, "", "failed", *why.get("", (text[-500:],)))
    return tally.report() if tally.outcomes or report.passed == 0 else None


def _listed(text: str, *, package_failed: bool) -> dict[str, Status]:
    results = {name: _STATUSES[word] for word, name in re.findall(r"--- (PASS|FAIL|SKIP): (\S+) \(", text)}
    failed = [name for name, status in results.items() if status == "failed"]
    if not package_failed:  # these were printed by a test, of a run of its own
        return {name: status for name, status in results.items() if name not in failed}
    # A test fails along with its subtest, which would count one failure twice.
    parents = {name[:slash] for name in failed for slash, letter in enumerate(name) if letter == "/"}
    return {name: "passed" if name in parents else status for name, status in results.items()}


def _modules(stage: Stage) -> dict[str, Path]:
    """Each module's folder, by its path."""
    manifests = {file.parent: file.read_text("utf-8", "replace") for file in stage.find("go.mod")}
    return {line[1]: folder for folder, text in manifests.items() if (line := re.search(r'module\s+"?([^\s"]+)', text))}


def _folder_of(package: str, modules: dict[str, Path], otherwise: Path) -> Path:
    module = max((each for each in modules if f"{package}/".startswith(f"{each}/")), key=len, default=None)
    return modules[module] / package[len(module) :].lstrip("/") if module else otherwise
