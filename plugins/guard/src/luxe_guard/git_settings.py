"""Which of git's settings are dangerous to leave behind."""

import re

_NAMES_A_PROGRAM = re.compile(
    r"(alias|filter|include|includeif|credential|pager|hook)\..*"
    r"|core\.(hookspath|fsmonitor|sshcommand|pager|editor|askpass|gitproxy|worktree)"
    r"|.*\.(command|cmd|driver|textconv|external|program|editor|receivepack|uploadpack)"
)
_CAN_FORCE_A_PUSH = re.compile(r"remote\..*\.(push|mirror)")


def acts_later(key: str) -> bool:
    """Whether a setting makes the user's own git commands run a program, or overwrite a remote."""
    return any(pattern.fullmatch(key.lower()) for pattern in (_NAMES_A_PROGRAM, _CAN_FORCE_A_PUSH))
