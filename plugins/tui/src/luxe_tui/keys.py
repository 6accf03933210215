"""The app's own keys, and what `/help` says of them."""

from textual import events
from textual.binding import Binding
from textual.widgets import TextArea

SCROLLING_KEYS = ("pageup", "pagedown", "ctrl+home", "ctrl+end")
# Each with the name of its action in `Controls`.
APP_KEYS = {
    "escape": "escape",
    "ctrl+escape": "escape",
    "ctrl+c": "interrupt",
    "ctrl+d": "end_of_input",
    "shift+tab": "toggle_plan",
    "alt+m": "menu('mode')",
    "ctrl+g": "editor",
    "ctrl+o": "details",
    "alt+r": "take_refused",
    "ctrl+t": "dock",
    **{key: f"scroll('{key}')" for key in SCROLLING_KEYS},
}
SUSPEND_KEY = "ctrl+z"
NEW_LINE_KEYS = ("shift+enter", "alt+enter", "ctrl+j")
PASTE_KEYS = ("ctrl+v", "alt+v")
_LEFT_TO_PLUGINS = ("f6", "f7")
# Each with the name of its action in `Field`, or in Textual's `TextArea`.
EDITING_KEYS = {
    **{one.key: one.action for one in Binding.make_bindings(TextArea.BINDINGS) if one.key not in _LEFT_TO_PLUGINS},
    "ctrl+b": "cursor_left",
    "ctrl+f": "cursor_right",
    "ctrl+p": "cursor_up",
    "ctrl+n": "cursor_down",
    "ctrl+h": "delete_left",
    "ctrl+w": "delete_to_space",
    "ctrl+y": "yank",
    "alt+y": "yank_older",
    "alt+b": "cursor_word_left",
    "alt+f": "cursor_word_right",
    "alt+left": "cursor_word_left",
    "alt+right": "cursor_word_right",
    "alt+d": "delete_word_right",
    "ctrl+underscore": "undo",
    "ctrl+shift+minus": "undo",
    "ctrl+minus": "undo",
    "ctrl+shift+z": "redo",
}
TAKEN_KEYS = {"enter", "tab", "ctrl+q", "ctrl+r", SUSPEND_KEY, *APP_KEYS, *PASTE_KEYS, *NEW_LINE_KEYS, *EDITING_KEYS}

KEY_HELP = {
    "enter": "Send. During a turn, steer the agent at its next step",
    "tab": "Complete. During a turn, queue the message for after it",
    "ctrl+j": "New line; so are shift+enter, alt+enter and \\ before enter",
    "esc": "Stop the turn",
    "shift+tab": "To plan mode, and back; alt+m lists every mode",
    "↑ ↓": "Earlier messages; ctrl+r searches them",
    "@  /  !": "Name a file, run a slash command, run a command of your own",
    "@file#10-20": "Attach those lines",
    "ctrl+v": "Paste an image from the clipboard",
    "ctrl+b": "Send the running command to the background",
    "ctrl+k u w y": "Cut to the line's end, to its start, or a word; put it back",
    "ctrl+g": "Write the message in $EDITOR",
    "ctrl+o": "Open or fold all cards; a click does one",
    "alt+r": "Put the last refused command in the composer",
    "ctrl+t": "Show or hide the dock",
    "pgup pgdn": "Scroll; ctrl+home and ctrl+end go all the way",
    "ctrl+c": "Copy a selection, clear the draft, stop the turn, or twice over quit",
}


def typed_by(event: events.Key) -> str:
    """The character that a key types, if it types one. alt+d types none, though it arrives with the character d."""
    is_typed = event.is_printable and event.key != f"alt+{event.character}"
    return (event.character or "") if is_typed else ""
