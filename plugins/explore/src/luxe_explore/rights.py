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

from . import refusing_changes

_READING_KINDS = ("read", "search")
_HARMLESS_KINDS = (*_READING_KINDS, "fetch", "track")
_NOT_FOR_SUBAGENTS = ("delegate", "ask")


class Rights:
    """The tools and the mode that one agent gets, given the tools that its parent has."""

    def __init__(self, app: App, agent: CustomAgent, parents_tools: Mapping[str, Tool]) -> None:
        self._app, self._agent = app, agent
        # A tool that was made for the parent's session alone, such as a phase's claim, is not passed on.
        self._kinds = {name: tool.kind for name, tool in parents_tools.items() if name in app.tools}
        self._usable = {name for name, kind in self._kinds.items() if kind not in _NOT_FOR_SUBAGENTS}
        self._allowed = {entry: self._rule(entry, restricts=False) for entry in agent.tools}
        self._forbidden = [self._rule(entry, restricts=True) for entry in agent.disallowed_tools]
        self._forbidden_calls = [calls for rule in self._forbidden if not rule.is_whole for calls in rule.calls]
        self.tools = self._choose_tools()

    def _rule(self, entry: str, restricts: bool) -> ToolRule:
        """What an entry in one of the file's lists of tools means."""
        others = self._app.service(OtherAgents)
        rule = others.read_rule(entry, restricts=restricts) if others else ToolRule((), ())
        if not rule.tools and entry.lower() in self._kinds:
            return ToolRule((entry.lower(),), (), is_whole=True)
        if rule.calls:
            return rule
        # Its limit cannot be matched, so it takes the whole tool away, or gives none of it.
        return rule._replace(is_whole=True) if restricts else ToolRule((), ())

    def _choose_tools(self) -> list[str]:
        """Those that the file names, or else those that read, without any that it forbids."""
        named = {name for rule in self._allowed.values() for name in rule.tools} & self._usable
        if self._agent.read_only:
            named = {name for name in named if self._kinds[name] in _HARMLESS_KINDS}
        reading = {name for name in self._usable if self._kinds[name] in _READING_KINDS}
        taken_away = {name for rule in self._forbidden if rule.is_whole for name in rule.tools}
        return sorted((named or reading) - taken_away)

    @property
    def missing(self) -> list[str]:
        """The file's entries that give it no tool, for `luxe doctor`."""
        return [entry for entry, rule in self._allowed.items() if self._usable.isdisjoint(rule.tools)]

    @property
    def can_change(self) -> bool:
        return any(self._kinds[name] not in _HARMLESS_KINDS for name in self.tools)

    def mode(self) -> Mode:
        if self.can_change:
            return Mode("delegated", "Does a task for another agent", "Do your task.", self._judge, rank=45)
        judge_changes = refusing_changes("a sub-agent")
        return Mode(
            "gather",
            "Only reads",
            "Read only.",
            lambda effect: judge_changes(effect) or self._judge(effect),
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
    """Those of the patterns that can speak of this effect."""
    tables = {Run: "bash", Read: "read", Write: "edit"}
    table = tables.get(type(effect)) or ("fetch" if "://" in _target_of(effect) else "tools")
    return [pattern for pattern in calls if pattern.table == table]
