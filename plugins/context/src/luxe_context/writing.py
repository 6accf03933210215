"""`/init`: have the agent write the workspace's AGENTS.md, or improve it."""

from luxe_core import LuxeError, Session, Write, prompt_text

from .places import find_entry

_OTHER_AGENTS_FILES = ("CLAUDE.md", "GEMINI.md", ".cursorrules", ".cursor/rules", ".github/copilot-instructions.md")
_WRITE = "Write AGENTS.md at the top of this workspace."
_IMPROVE = (
    "Improve {name} at the top of this workspace. Read it first, keep its authors' rules and wording, and edit only "
    "what is wrong, out of date or missing."
)
_OTHERS = " Other agents' instructions are in {names}: carry over what still holds."


def init_prompt(session: Session, wishes: str) -> str:
    root = session.workspace.root
    existing = find_entry(root, "AGENTS.md")
    verdict = session.judge("write", [Write(session.workspace.resolve(existing or "AGENTS.md"))])
    if verdict.decision == "deny":
        raise LuxeError(f"The agent may not write AGENTS.md now: {verdict.reason}")
    others = [name for name in _OTHER_AGENTS_FILES if (root / name).exists()]
    return prompt_text(
        __package__,
        "init",
        task=_IMPROVE.format(name=existing.name) if existing else _WRITE,
        others=_OTHERS.format(names=", ".join(others)) if others else "",
        wishes=f"I would also like this: {wishes}" if wishes else "",
    )
