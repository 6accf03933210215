"""Where the user types."""

from collections.abc import Callable, Sequence
from typing import Protocol

from textual import events

from luxe_core import Image, LuxeError, explain, in_thread, printable

from .completion import Completer
from .composing.labels import LabelledField
from .images import as_one_word
from .keys import EDITING_KEYS, NEW_LINE_KEYS, PASTE_KEYS, typed_by
from .menu import Choices, Item
from .recall import Recall

_UP, _DOWN = ("up", "ctrl+p"), ("down", "ctrl+n")
_OPENERS = tuple("`\"'(@=/")  # what is pasted after one of these belongs to it
_FILE_COMPLETED = "complete_file"


class Listener(Protocol):
    """What the composer needs of the app."""

    def submit(self, text: str, *, later: bool = False) -> None:
        """Send what was typed, which may be nothing. With `later`, only once the turn is over."""

    def takes_key(self, key: str) -> bool:
        """Act on a key that types nothing, or return False to leave it to the composer."""

    def just_refused(self) -> str:
        """The last command that was refused in the latest turn, if any."""

    def remark(self, text: str) -> None:
        """Say something about the key that was just pressed."""


class Composer(LabelledField):
    """The field for messages."""

    def __init__(self, suggestions: Choices, completer: Completer, recall: Recall, listener: Listener) -> None:
        super().__init__()
        self._suggestions, self._completer, self._recall, self._listener = suggestions, completer, recall, listener
        self._word = ""  # the one at the cursor, which a suggestion would replace
        self._search: Callable[[str], None] | None = None  # set while the draft is a search of earlier messages
        self._draft_before_search = ""

    @property
    def whole_text(self) -> str:
        """The draft with its long pastes unfolded."""
        whole = self.pastes.unfold(self.text)
        # The user cannot see how a folded paste begins, so it must not turn the message into a command.
        is_hidden_command = whole.lstrip("\n")[:1] in ("!", "/") and self.text.lstrip("\n").startswith("[")
        return f" {whole}" if is_hidden_command else whole

    @property
    def is_searching(self) -> bool:
        return self._search is not None

    @property
    def is_on_first_row(self) -> bool:
        return self.navigator.is_first_wrapped_line(self.cursor_location)

    def put(self, text: str) -> None:
        """Replace the draft, in a way that can be undone."""
        self._search = None
        self.replace(printable(self.pastes.fold(text)), (0, 0), self.document.end)
        self.move_cursor(self.document.end)
        self.dismiss_suggestions()

    def clear_draft(self) -> None:
        """`↑` brings it back. It is not stored, since the user may be getting rid of a password."""
        self._recall.keep_for_this_run(self.whole_text)
        self.put("")

    def keep_drafts(self, set_aside: Sequence[str]) -> None:
        """As the app closes: store what was never sent, for `↑` to find the next time."""
        for draft in (*set_aside, self._draft_before_search if self._search else self.text):
            if draft.strip():
                self._recall.store(self.pastes.unfold(draft))

    def dismiss_suggestions(self) -> bool:
        """Close the list of suggestions, or give up the search. False if there was neither."""
        if self._search:
            self.put(self._draft_before_search)
            return True
        if not (self._suggestions.items or self._suggestions.caption):
            return False
        self._suggestions.caption = ""
        self._suggestions.offer(())
        return True

    # Keys

    async def _on_key(self, event: events.Key) -> None:
        """Keys act here, in order. As bindings they would act later, and a burst of typing would overtake them."""
        event.stop()
        event.prevent_default()
        key, previous_action, self.last_action = event.key, self.last_action, ""
        if self._steer_list(key):
            return
        character = typed_by(event)
        if not character and self._listener.takes_key(key):
            return
        match key:
            case _ if character:
                self._type(character, previous_action)
            case _ if key in _UP and self.is_on_first_row:
                self.put(self._recall.step(self.text, 1))
            case _ if key in _DOWN and self.navigator.is_last_wrapped_line(self.cursor_location):
                self.put(self._recall.step(self.text, -1))
            case "enter":
                self._enter()
            case "ctrl+r":
                self._begin_search()
            case _ if key in PASTE_KEYS:
                await self._paste_from_clipboard()
            case _ if key in NEW_LINE_KEYS:
                self.type_in("\n")
                self._after_edit()
            case _ if key in EDITING_KEYS:
                await self.press_editing_key(key, previous_action)
                self._after_edit(suggest=key == "backspace")

    def _type(self, character: str, previous_action: str) -> None:
        if character == "#" and previous_action == _FILE_COMPLETED:
            self.replace_before_cursor(1, "")  # lines follow, and completion has added a space
        if character == "?" and not self.text:  # which is how other agents are asked for help
            self._listener.remark("/help lists the commands and keys.")
        self.type_in(character)
        self._suggest()

    def _steer_list(self, key: str) -> bool:
        """Let a key move in the suggestions or the search's matches, or take one. False if it does not."""
        offered = self._suggestions
        if not (offered.items or self._search):
            return False
        if key in _DOWN or (self._search and key == "ctrl+r"):
            offered.step(1)
        elif key in _UP or (self._search and key == "ctrl+s"):
            offered.step(-1)
        elif self._search and key in ("enter", "tab"):
            self.put(offered.items[offered.index].chosen if offered.items else self.text)
        elif key == "tab":
            self._accept()
        else:
            return False
        return True

    def _after_edit(self, *, suggest: bool = False) -> None:
        if suggest or self._search:
            self._suggest()
        else:
            self.dismiss_suggestions()

    # Sending

    def _enter(self) -> None:
        offered = self._suggestions
        if offered.items and offered.items[offered.index].chosen != self._word:
            is_file = self._word.startswith("@")
            self._accept()
            if is_file:
                return
        if self.before_cursor.endswith("\\"):
            self.replace_before_cursor(1, "\n")
        else:
            self.send()

    def send(self, *, later: bool = False) -> None:
        self.replace(self.text.rstrip().lstrip("\n"), (0, 0), self.document.end)
        text = self.whole_text
        self.put("")
        if text:
            self._recall.add(text)
        self._listener.submit(text, later=later)

    # Pasting

    async def _on_paste(self, event: events.Paste) -> None:
        event.stop()
        event.prevent_default()
        self.last_action = ""
        if event.text:
            self._paste(event.text)
        else:  # which is how some terminals paste a picture
            await self._paste_from_clipboard()

    def _paste(self, text: str) -> None:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        label = self.pastes.label_for_text(text)
        if label and self.before_cursor.endswith(label):
            self.replace_before_cursor(len(label), printable(text))
        elif not self.before_cursor.endswith(_OPENERS) and (path := as_one_word(text)):
            gap = " " if self.before_cursor[-1:].strip() else ""  # a picture is attached if its path stands apart
            self.type_in(f"{gap}{printable(path)} ")
        else:
            self.type_in(label or printable(text))
        self._after_edit()

    async def _paste_from_clipboard(self) -> None:
        from .composing.clipboard import read_clipboard

        try:
            content = await in_thread(read_clipboard)
        except (LuxeError, OSError) as error:
            self._listener.remark(explain(error))
            return
        if isinstance(content, Image):
            self._paste(self.pastes.label_for_image(content))
        elif content:
            self._paste(content)
        else:
            self._listener.remark("There is no image on the clipboard.")

    # Suggesting

    def _begin_search(self) -> None:
        earlier = [Item(text) for text in self._recall.newest_first()]
        if refused := self._listener.just_refused():
            earlier.insert(0, Item(f"!{refused}", "refused, for you to run"))

        def search(query: str) -> None:
            words = query.lower().split()
            matches = [item for item in earlier if item.matches(words)]
            hint = "enter takes one · esc" if matches else "none has these words · esc"
            self._suggestions.caption = f"Earlier messages: type to search · {hint}"
            self._suggestions.offer(matches)

        self._search, self._draft_before_search = search, self.text
        self._suggest()

    def _accept(self) -> None:
        chosen = printable(self._suggestions.items[self._suggestions.index].chosen)
        self.replace_before_cursor(len(self._word), f"{chosen} ")
        self.last_action = _FILE_COMPLETED if chosen.startswith("@") else ""
        self._suggest()

    def _suggest(self, look_for_files: bool = True) -> None:
        if self._search:
            self._search(self.text)
            return
        self._word, items = self._completer.complete(self.before_cursor, is_first_line=self.cursor_location[0] == 0)
        if items or self._suggestions.items:
            self._suggestions.offer(items)
        if self._word == "@" and look_for_files:
            self.run_worker(self._find_files())

    async def _find_files(self) -> None:
        await self._completer.find_files()
        self._suggest(look_for_files=False)
