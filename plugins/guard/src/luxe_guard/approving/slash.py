"""`/permissions`, for frontends that have no screen for it."""

from luxe_core import ConfigError, Permission, Session, one_line
from luxe_guard.approving.standing import Standing


def permissions(session: Session, argument: str) -> str:
    listed = Standing(session.app).permissions(session)
    revocable = {str(number): one for number, one in enumerate(listed, start=1) if one.revoke}
    match argument.lower().split():
        case []:
            return _listing(listed)
        case ["revoke", "all"]:
            chosen = list(revocable.values())
        case ["revoke", number] if number in revocable:
            chosen = [revocable[number]]
        case _:
            raise ConfigError("Use /permissions revoke N, with a number that /permissions lists, or revoke all.")
    for one in chosen:
        if one.revoke:
            one.revoke()
    return "\n".join(f"Revoked: {one_line(one.subject)}" for one in chosen) or "There is nothing to revoke."


def _listing(listed: list[Permission]) -> str:
    lines = [
        f"{f'{number}.' if one.revoke else '-':<3} {one.decision:<5}  {one_line(one.subject)}  ({one_line(one.source)})"
        for number, one in enumerate(listed, start=1)
    ]
    if any(one.revoke for one in listed):
        lines.append("/permissions revoke N takes one back, and /permissions revoke all takes back each numbered one.")
    return "\n".join(lines) or "There are no rules, and you have allowed nothing beyond single calls."
