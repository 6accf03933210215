"""cargo test and nextest. Their JSON is unstable, but their text lists every test."""

import re
import tomllib
from contextlib import suppress
from functools import partial
from pathlib import Path

from luxe_core.runners import Report

from .. import output as text_reports
from .stage import Collector, Stage, Status, Tally

_TARGET = r"^ +(?:Running (?:unittests )?(\S+) \(.*?([\w-]+)-\w+(?:\.exe)?\)|Doc-tests (\S+))$"
_NEXTEST = r"(?m)^ +(PASS|LEAK|FAIL|SIG\w+|TIMEOUT|SKIP) \[.*?\] (?:\(.*?\) )?(\S+) (\S+)$"
_NEXTEST_STATUSES: dict[str, Status] = {"PASS": "passed", "LEAK": "passed", "SKIP": "skipped"}


def arrange(stage: Stage) -> dict[str, Collector]:
    stage.shim("cargo", "cargo.sh")
    return {"cargo": partial(_collect, stage)}


def _collect(stage: Stage, output: str) -> Report | None:
    if not (report := text_reports.cargo(output)):
        return None
    tally, packages = Tally(stage, complete=report.complete), _packages(stage)
    why = {failure.test: (failure.message, failure.location) for failure in report.failures}
    package = stage.cwd
    for heading, text in text_reports.sections(_TARGET, output):
        entry, crate = heading[1], heading[2] or heading[3]
        package = _package_of(entry, [packages.get(crate.replace("-", "_"), package), *packages.values()])
        for name, status in _listed(text).items():
            tally.add(*_identify(stage, package, entry, name), status, *why.get(name, ()))
        if entry and "\nrunning " in f"\n{text}" and "\ntest result: " not in text:  # it crashed
            tally.add(stage.relative(package / entry), "", "failed", text[-500:])
            tally.complete = False
    for word, binary, name in re.findall(_NEXTEST, output):
        crate, _, target = binary.partition("::")
        entry = f"tests/{target}.rs" if target and "/" not in target else "src/lib.rs"
        file, _ = _identify(stage, packages.get(crate.replace("-", "_"), stage.cwd), entry, name)
        tally.add(file, name, _NEXTEST_STATUSES.get(word, "failed"), *why.get(name, ()))
    for failure in (failure for failure in report.failures if not failure.test):
        file = next((stage.relative(path) for path in stage.find(failure.file)), failure.file)
        tally.add(file, "", "failed", failure.message, failure.location)
    return tally.report() if tally.outcomes or not report.ran else None


def _listed(text: str) -> dict[str, Status]:
    """What a test prints may come between its name and its result, so failures are read from the closing list."""
    listing = re.split(r"(?m)^(?:failures|successes):$", text)[0]
    closing = re.findall(r"(?m)^failures:\n((?:    .+\n)+)\ntest result: FAILED", text)
    failed = {line.strip() for lines in closing for line in lines.splitlines()}
    statuses: dict[str, Status] = {}
    for name, end in re.findall(r"(?m)^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (.*)", listing):
        if name in failed or end == "FAILED":
            statuses[name] = "failed"
        elif end.startswith("ignored"):
            statuses[name] = "skipped"
        elif end == "ok" or "\ntest result: " in text:
            statuses[name] = "passed"
    return statuses


def _packages(stage: Stage) -> dict[str, Path]:
    """Each package's folder, by its crate's name."""
    folders = {}
    for manifest in stage.find("Cargo.toml"):
        with suppress(OSError, ValueError, KeyError):
            tables = tomllib.loads(manifest.read_text("utf-8-sig"))
            name = tables.get("lib", {}).get("name") or tables["package"]["name"]
            folders[name.replace("-", "_")] = manifest.parent
    return folders


def _package_of(entry: str | None, candidates: list[Path]) -> Path:
    return next((folder for folder in candidates if not entry or (folder / entry).exists()), candidates[0])


def _identify(stage: Stage, package: Path, entry: str | None, name: str) -> tuple[str, str]:
    """A test's file and name. `entry` is its target's first file, and None for a documentation test."""
    if entry is None:
        file, _, item = re.sub(r" ?\(line \d+\)", "", name).partition(" -")
        found = next((path for path in (package / file, *stage.find(file)) if path.exists()), package / file)
        return stage.relative(found), f"{item.strip()} (doctest)".strip()
    modules, folder = name.split("::")[:-1], (package / entry).parent
    for end in range(len(modules), 0, -1):
        for file in ("/".join(modules[:end]) + ".rs", "/".join([*modules[:end], "mod.rs"])):
            if (folder / file).exists():
                return stage.relative(folder / file), name
    return stage.relative(package / entry), name
