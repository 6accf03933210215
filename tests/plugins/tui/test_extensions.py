"""What other plugins put in the app, and their own versions of the standard tools."""

import threading
from types import SimpleNamespace

from luxe_core import App, Call, Card, DockPanel, KeyBinding, Question, SlashCommand, StatusItem, hookimpl, tool
from luxe_testkit import call
from luxe_tui import extensions
from luxe_tui.completion import Completer

WIDE = (160, 50)
HOSTILE = "[/x] [red]a[/] \x1b[2J\x1b]0;t\x07"


def plugin(name="acme", **contributions):
    def hook(things):
        return hookimpl(lambda: things)

    return SimpleNamespace(__name__=name, **{f"luxe_{key}": hook(things) for key, things in contributions.items()})


async def test_a_panel_a_status_item_a_key_and_a_card(app, model):
    async def on_call(session):
        session.emit(Card("On call", f"The platform team\n{HOSTILE}", "warning"))
        return "Paged."

    acme = plugin(
        dock_panels=[
            DockPanel("messages", "Messages", lambda session: [f"{len(session.history.messages)} so far", HOSTILE]),
            DockPanel("empty", "Nothing here", lambda session: []),
        ],
        status_items=[StatusItem("requests", lambda session: f"{session.usage()['requests']} requests")],
        keys=[KeyBinding("F6", "Show who is on call", on_call)],
    )
    model.script("Hello.")
    async with app(size=WIDE, plugins=[acme]) as seat:
        await seat.until("0 so far")
        seat.send("Hi")
        await seat.until("2 so far")
        await seat.until("1 requests")
        seat.press("f6")
        await seat.until("Paged.")
        assert "▎ On call" in seat.text and "MESSAGES" in seat.text and "NOTHING HERE" not in seat.text
        assert seat.text.count("[/x] [red]a[/]") == 2 and seat.text.replace("\n", "").isprintable()
        seat.send("/help")
        await seat.until("/clear")
        seat.press("ctrl+end")
        await seat.until("Show who is on call")
        await seat.pilot.resize_terminal(80, 24)
        await seat.until("1 requests · ")


async def test_one_that_raises_or_hangs_is_named_and_the_app_goes_on(app, model, monkeypatch):
    monkeypatch.setattr(extensions, "SLOW_SECS", 0.2)
    released = threading.Event()

    async def crash(session):
        raise SystemExit("bye")

    acme = plugin(
        dock_panels=[
            DockPanel("a", "Broken", lambda session: 1 / 0),
            DockPanel("b", "Stuck", lambda session: released.wait(60) and ["at last"]),
            "no panel",
        ],
        status_items=[StatusItem("leaving", lambda session: exit(3))],
        keys=[KeyBinding("f7", "Crash", crash)],
    )
    model.script("Still here.")
    async with app("Hi", size=WIDE, plugins=[acme]) as seat:
        await seat.idle("Still here.")
        seat.press("f7")
        for named in ('acme failed to give "Broken"', 'acme failed to give "leaving"', 'to give "Stuck", so'):
            await seat.until(named)
        await seat.until("The key f7, of plugin acme, failed")
        assert "not a DockPanel" in seat.text and seat.text.count('failed to give "Broken"') == 1
        released.set()
        await seat.until("at last")


async def test_a_key_that_is_taken_or_is_no_key_is_reported(app):
    async def nothing(session):
        return None

    names = ("ctrl+o", "ctrl+a", "ctrl+m", "q", "hyper+banana", "f8", "F8")
    async with app(size=WIDE, plugins=[plugin(keys=[KeyBinding(name, "", nothing) for name in names])]) as seat:
        await seat.until('"F8": it is taken by plugin acme')
        assert seat.text.count("taken by the app") == 3 and seat.text.count("name one like f6") == 2
        assert list(seat.ui.extensions.keys) == ["f8"]


async def test_tools_are_shown_by_their_kind_whatever_their_names_and_arguments(app, model):
    @tool(effects=lambda: [], kind="ask")
    async def question(call: Call, prompt: str) -> str:
        """Ask."""
        return " ".join(await call.session.ask(Question(prompt)))

    @tool(effects=lambda: [])
    def grep(needle: int) -> str:
        """Search."""
        return "found"

    @tool(effects=lambda: [], kind="execute")
    def remote(command: str) -> str:
        """Run elsewhere."""
        return "far away"

    model.script(call("question", prompt="Colour?"), call("grep", needle=1), call("remote", command="uptime"), "Over.")
    acme = plugin(tools=[question, grep, remote])
    shown = ("Colour?", "→ red", "● grep", "● $ uptime", "│ far away")
    async with app("Go", size=WIDE, plugins=[acme]) as seat:
        await seat.asked("Colour?")
        seat.send("red")
        await seat.idle("Over.")
        assert [text for text in shown if text not in seat.text] == []
        earlier = seat.session.id
    async with app(size=WIDE, plugins=[acme], resume=earlier) as seat:
        await seat.until("Over.")
        assert [text for text in shown if text not in seat.text] == []


async def test_a_commands_argument_is_completed_from_its_choices(workspace):
    acme = plugin(
        slash_commands=[
            SlashCommand("deploy", "Deploy", None, choices=lambda app: {"Staging": "For trials", "live": ""}),
            SlashCommand("broken", "Fail", None, choices=lambda app: 1 / 0),
        ]
    )
    async with App(plugins=[acme]) as luxe:

        def offered(typed):
            return [item.label for item in Completer(luxe).complete(typed, is_first_line=True)[1]]

        assert offered("/deploy st") == ["Staging"]
        assert offered("/mode pl") == ["plan"]
        assert offered("/style ters") == ["terse"]
        assert offered("/thinking of") == ["off"]
        assert offered("/broken ") == []
        assert "/broken failed to give its choices" in luxe.warnings[0]
