"""What a sub-agent may use: the tools that its file names, as far as its parent has them."""

from collections.abc import Collection, Iterable, Mapping

from luxe_core import (
    App,
    CallMatching,
    CallPattern,
    Change,
    CustomAgent,
    Effect,
    Fetch,
    Mode,
    OtherAgents,
    Read,
    Run,
    Tool,
    ToolRule,
    Verdict,
    Write,
)

from . import reads_only

_READING_KINDS = ("read", "search")
_HARMLESS_KINDS = (*_READING_KINDS, "fetch", "track")
_NOT_FOR_SUBAGENTS = ("delegate", "ask")


class Rights:
    """One agent's, given the tools that its parent has."""

    def __init__(self, app: App, agent: CustomAgent, available: Mapping[str, Tool]) -> None:
        self._app, self._agent = app, agent
        # A tool that was made for the parent's session alone, such as a phase's claim, is not passed on.
        self._available = {name: tool for name, tool in available.items() if name in app.tools}
        usable = {name for name, tool in self._available.items() if tool.kind not in _NOT_FOR_SUBAGENTS}
        self._allowed = {text: self._rule(text, restricts=False) for text in agent.tools}
        forbidden = [self._rule(text, restricts=True) for text in agent.disallowed_tools]
        self._forbidden_calls = [calls for rule in forbidden if not rule.is_whole for calls in rule.calls]
        # The entries that give it nothing, for `luxe doctor`.
        self.missing = [text for text, rule in self._allowed.items() if usable.isdisjoint(rule.tools)]
        named = {name for rule in self._allowed.values() for name in rule.tools} & usable
        reading = {name for name in usable if self._available[name].kind in _READING_KINDS}
        if agent.read_only:
            named = {name for name in named if self._available[name].kind in _HARMLESS_KINDS}
        taken_away = {name for rule in forbidden if rule.is_whole for name in rule.tools}
        self.tools = sorted((named or reading) - taken_away)

    def _rule(self, text: str, restricts: bool) -> ToolRule:
        others = self._app.service(OtherAgents)
        rule = others.read_rule(text, restricts=restricts) if others else ToolRule((), ())
        if not rule.tools and text.lower() in self._available:
            return ToolRule((text.lower(),), (), is_whole=True)
        if rule.calls:
            return rule
        # Its limit cannot be matched, so it takes the whole tool away, or gives none of it.
        return rule._replace(is_whole=True) if restricts else ToolRule((), ())

    @property
    def can_change(self) -> bool:
        return any(self._available[name].kind not in _HARMLESS_KINDS for name in self.tools)

    def mode(self) -> Mode:
        if self.can_change:
            return Mode("delegated", "Does a task for another agent", "Do your task.", self._judge, rank=45)
        refuses_changes = reads_only("a sub-agent")
        return Mode(
            "gather",
            "Only reads",
            "Read only.",
            lambda effect: refuses_changes(effect) or self._judge(effect),
            rank=0,
            read_only=True,
        )

    def _judge(self, effect: Effect) -> Verdict | None:
        """Holds the agent to entries that name only some of a tool's calls, such as `Bash(git diff *)`."""
        limits = self._limits(effect)
        if not (limits or self._forbidden_calls):
            return None
        matching = self._app.service(CallMatching)
        tool = _target_of(effect).partition(":")[0]
        if not matching or matching.any_part(self._forbidden_calls, tool, [effect]):
            is_allowed = False
        elif limits and isinstance(effect, Run):
            is_allowed = matching.every_command([limit.pattern for limit in limits], effect.script)
        else:
            is_allowed = not limits or matching.any_part(limits, tool, [effect])
        return None if is_allowed else Verdict("deny", f"the tools in {self._agent.file} do not cover this call.")

    def _limits(self, effect: Effect) -> list[CallPattern]:
        """The patterns to which the file holds such an effect. There are none if it names the whole tool."""
        partial = [rule for rule in self._allowed.values() if not rule.is_whole and _patterns(rule.calls, effect)]
        whole = {name for rule in self._allowed.values() if rule.is_whole for name in rule.tools}
        if any(whole.issuperset(rule.tools) for rule in partial):
            return []
        return [pattern for rule in partial for pattern in _patterns(rule.calls, effect)]


def _target_of(effect: Effect) -> str:
    match effect:
        case Fetch(target) | Change(target):
            return target
    return ""


def _patterns(calls: Iterable[CallPattern], effect: Effect) -> Collection[CallPattern]:
    """Those that can speak of this effect."""
    tables = {Run: "bash", Read: "read", Write: "edit"}
    table = tables.get(type(effect)) or ("fetch" if "://" in _target_of(effect) else "tools")
    return [pattern for pattern in calls if pattern.table == table]
