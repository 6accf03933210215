"""Confinement on macOS, through `sandbox-exec` and the profile in seatbelt.sb."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from luxe_sandbox.layout import Layout

_BASE_PROFILE = Path(__file__).with_name("seatbelt.sb")
# Stand-ins for the tools that would start a sandbox of their own, which fails inside another.
_WRAPPERS = Path(__file__).with_name("macos_bin")


class Seatbelt:
    """Holds programs to a layout. Raises `OSError` if a trial run fails."""

    def __init__(self, layout: Layout) -> None:
        self._launcher = launcher(layout.writable, layout.foreign + layout.shielded, layout.hidden)
        trial = subprocess.run([*self._launcher, "/usr/bin/true"], capture_output=True, text=True)
        if trial.returncode:
            raise OSError(trial.stderr.strip())

    def spawn(self, argv: Sequence[str], *, env: dict[str, str], **options: Any) -> subprocess.Popen[bytes]:
        return subprocess.Popen([*self._launcher, *argv], env=with_wrappers(env), **options)

    def close(self) -> None:
        """It keeps nothing open."""


def with_wrappers(env: Mapping[str, str]) -> dict[str, str]:
    return {**env, "PATH": f"{_WRAPPERS}{os.pathsep}{env.get('PATH', os.defpath)}"}


def launcher(writable: Sequence[Path], shielded: Sequence[Path], hidden: Sequence[Path] = ()) -> list[str]:
    """The start of a command line that runs the rest under the profile."""
    write_rules = dict.fromkeys(writable, "allow file-write*") | dict.fromkeys(shielded, "deny file-write*")
    # The last rule that matches wins, so outer folders come first, and what is hidden comes last.
    rules = sorted(write_rules.items()) + [(path, "deny file-read* file-write*") for path in hidden]
    profile = [_BASE_PROFILE.read_text()]
    parameters = []
    for number, (path, rule) in enumerate(rules):
        # A path goes in as a parameter, so that no character of it is read as part of the profile.
        profile.append(f'({rule} (subpath (param "P{number}")))')
        parameters.append(f"-DP{number}={path}")
    return ["/usr/bin/sandbox-exec", "-p", "\n".join(profile), *parameters, "--"]
