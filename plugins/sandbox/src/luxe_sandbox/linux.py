"""Confinement on Linux: Landlock, with help where a protected folder lies inside a writable one.

Landlock grants a folder with all that is below it, so it cannot protect, say, a second workspace under /tmp.
There are three ways round that, and the first that works is taken:

1. A mount namespace, which takes the rights of root. It is made once, and each command enters it.
2. The same inside a user namespace, which many systems let anyone make. Each command makes its own.
3. Granting only what /tmp holds now, and giving commands another temporary folder.

The last two cost time or convenience, so they are used only for other workspaces and for credentials.
"""

import os
import subprocess
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from luxe_sandbox import landlock, mounts
from luxe_sandbox.layout import Layout, all_but, is_inside
from luxe_sandbox.threads import OneUseThread


class LinuxSandbox:
    """Holds programs to a layout. Raises `OSError` if the kernel has no Landlock."""

    def __init__(self, layout: Layout, warn: Callable[[str], None]) -> None:
        self._resources = ExitStack()
        self._mounts = mounts.needed_for(layout)
        self._namespace: int | None = None
        self._uses_user_namespace = False
        self._variables: dict[str, str] = {}
        self._writable = list(layout.writable)
        self._hidden = [path for path in layout.hidden if not is_inside(path, layout.writable)]
        self._ruleset = self._new_ruleset()
        self._next_thread: OneUseThread | None = None
        try:
            OneUseThread().run(lambda: landlock.restrict_thread(self._ruleset))
        except OSError:
            self.close()
            raise
        landlock.keep_memory_private()
        if self._mounts:
            self._protect_inner_folders(layout, warn)

    def _new_ruleset(self) -> int:
        return landlock.make_ruleset(self._writable, self._hidden)

    def _protect_inner_folders(self, layout: Layout, warn: Callable[[str], None]) -> None:
        with suppress(OSError):
            self._namespace = OneUseThread().run(lambda: mounts.make_namespace(self._mounts))
            self._resources.callback(os.close, self._namespace)
            return
        exposed = [mount.path for mount in self._mounts if mount.path in layout.foreign + layout.hidden]
        if not exposed:
            return
        self._uses_user_namespace = mounts.user_namespace_works(self._mounts)
        if self._uses_user_namespace:
            return
        self._grant_around(exposed, layout)
        for path in exposed:
            if is_inside(path, layout.own):
                warn(f"The sandbox cannot keep scripts out of {path}, since it is inside a folder that they may write.")

    def _grant_around(self, exposed: Sequence[Path], layout: Layout) -> None:
        temporary = self._resources.enter_context(tempfile.TemporaryDirectory("", "luxe-", ignore_cleanup_errors=True))
        self._variables = {"TMPDIR": temporary}
        shared = [path for folder in layout.shared for path in all_but(folder, [*exposed, *layout.shielded])]
        self._writable = [*layout.own, *shared, Path(temporary)]
        self._hidden = [path for path in layout.hidden if not is_inside(path, layout.own)]
        self._renew_ruleset()

    def _renew_ruleset(self) -> None:
        outdated, self._ruleset = self._ruleset, self._new_ruleset()
        os.close(outdated)

    def spawn(self, argv: Sequence[str], *, env: dict[str, str], **options: Any) -> subprocess.Popen[bytes]:
        if self._hidden:  # their neighbours are granted one by one, and there may be new ones
            self._renew_ruleset()
        options["env"] = env | self._variables
        if self._uses_user_namespace:
            return subprocess.Popen(argv, preexec_fn=self._confine_child, **options)

        thread, self._next_thread = self._next_thread or OneUseThread(self._confine_thread), None
        program = thread.run(lambda: subprocess.Popen(argv, **options))
        if not self._hidden:
            # Made while this program runs. It is in another Landlock domain, so the program cannot reach it.
            self._next_thread = OneUseThread(self._confine_thread)
        return program

    def _confine_thread(self) -> None:
        if self._namespace is not None:
            mounts.enter(self._namespace)
        landlock.restrict_thread(self._ruleset)

    def _confine_child(self) -> None:
        mounts.enter_new_user_namespace(self._mounts)
        landlock.restrict_thread(self._ruleset)

    def close(self) -> None:
        if self._next_thread:
            self._next_thread.dismiss()
        os.close(self._ruleset)
        self._resources.close()
