"""Reading version 1 of the state, in which phases ran one after another in the user's checkout."""

from itertools import zip_longest
from typing import Any

from luxe_core import Json

_RECORD_KEYS = ("claims", "checks", "findings", "disputable", "objections", "refusals", "verified")
_PHASE_KEYS = ("number", "title", "digest", "status", "verified", "summary", "files", "commit", "defaults")
_COST_KEYS = ("turns", "seconds", "spend")
_PINNED = ("start", "excused", "left")


def from_version_1(old: Json, saved_at: float) -> Json:
    """The same state in version 2's form. Raises `ValueError` if it lacks what version 1 always wrote."""
    try:
        phases = old.get("phases", [])
        return {
            **_taken(old, "title", "turns", "runs", "spend", "stopped", "next"),
            "id": "v1",
            "phases": [_phase(phase, following, old) for phase, following in zip_longest(phases, phases[1:])],
            "pins": [f"loop-{number}-{name}" for number in old.get("pinned", ()) for name in _PINNED],
            "migrated_at": saved_at,
        }
    except (KeyError, TypeError) as error:
        raise ValueError(f"it lacks {error}") from None


def _phase(old: Json, following: Json | None, state: Json) -> Json:
    new = {**_taken(old, *_PHASE_KEYS, *_COST_KEYS), "record": _taken(old, *_RECORD_KEYS)}
    if old.get("start") and old["status"] != "waiting":
        new["attempt"] = {
            **_taken(old, "start", "began", "left", "uncommitted"),
            "judged_from": old.get("excused") or old["start"],
            "known_files": list(old.get("files", ())),
            "shared_files": [path for path in old.get("theirs", ()) if path in old.get("files", ())],
        }
    if old["status"] == "working":
        new["reason"] = state.get("stopped", "")
    if old.get("verified"):
        new["record"]["notes"] = ["An earlier Luxe verified it, and asked only that its checks pass."]
    if old["status"] == "accepted":
        new["accepted_at"] = old.get("began", 0.0)
        new["accepted_tree"] = (following or {}).get("start", "")  # version 1 kept no snapshot of what it accepted
    return new


def _taken(data: Json, *keys: str) -> dict[str, Any]:
    return {key: data[key] for key in keys if key in data}
