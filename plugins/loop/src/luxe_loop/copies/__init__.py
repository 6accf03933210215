"""Working copies of a workspace: the loop's git worktrees, and the gates' replays of a snapshot.

Two rules hold for every copy. A command that runs in it runs the copy's code, and a write in it never reaches the
original's files. So nothing is shared by a link: what git ignores is copied (`ignored`, `mirror`), and every path to
the original is rewritten on the way (`moves`).
"""

from .service import Copies

__all__ = ["Copies"]
