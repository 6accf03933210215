"""Each gate's result from before the work on a phase. It is stored, since afterwards a bent test would pass."""

import json
from pathlib import Path

from attrs import Factory, define

from luxe_core import refuse_newer_format, structure, unstructure, write_file
from luxe_core.checks import GateResult

_VERSION = 2


@define
class Baseline:
    tree: str = ""  # the snapshot that the results are of
    results: dict[str, GateResult] = Factory(dict)
    described: dict[str, str] = Factory(dict)  # what each gate checked then
    litter: list[str] = Factory(list)  # the files that the gates themselves write
    commands: str = ""  # `Checks.commands_digest`, if that is known
    version: int = _VERSION

    def save(self, path: Path) -> None:
        write_file(path, json.dumps(unstructure(self)), private=True)


def load_baseline(path: Path) -> Baseline:
    """An empty one if the file is missing, damaged or of the first format: it can be taken again from a snapshot."""
    try:
        baseline: Baseline = structure(json.loads(path.read_bytes()), Baseline)
    except (FileNotFoundError, ValueError):
        return Baseline()
    refuse_newer_format(path, baseline.version, _VERSION)
    return baseline
