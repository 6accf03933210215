"""What is waiting to be told to the model."""

from ..spec.effects import Mode
from ..spec.events import STEERING
from ..spec.hooks import Moment
from ..spec.messages import UserMessage


class Inbox:
    """A session's notes, steering and follow-up prompts, until a request carries them."""

    def __init__(self, first_moment: Moment) -> None:
        self.steering: list[str] = []  # what the user typed in the middle of the turn
        self.follow_ups: list[str] = []  # prompts for the turns after this one
        self.unsent: UserMessage | None = None  # a prompt whose model could not be made ready
        self._notes: list[str] = []
        self._mode_note = ""
        self._next_turn_moment = first_moment
        self._moments: list[Moment] = []  # those for which plugins have yet to give their context

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.append(text)

    def declare(self, mode: Mode) -> None:
        """Tell the model its mode. Only the latest declaration is sent."""
        self._mode_note = f"Mode: {mode.name}. {mode.note}"

    @property
    def next_turn_is_the_first(self) -> bool:
        """Since the session was opened or rewound."""
        return self._next_turn_moment != "turn"

    def turn_begins(self) -> None:
        self._moments.append(self._next_turn_moment)
        self._next_turn_moment = "turn"

    def history_was_compacted(self) -> None:
        self._moments.append("compaction")

    def history_was_rewound(self, *, to_the_start: bool) -> None:
        self.unsent, self._moments = None, []
        self._next_turn_moment = "start" if to_the_start else "resume"

    def take_moments(self) -> list[Moment]:
        moments, self._moments = self._moments, []
        return list(dict.fromkeys(moments))

    def take_notes(self) -> list[str]:
        """All that goes with the next request, the user's own words last."""
        notes = [*self._notes, self._mode_note, *(STEERING + text for text in self.steering)]
        self._notes, self._mode_note, self.steering = [], "", []
        return [text for text in notes if text]

    def turn_ended(self) -> None:
        """Steering that came too late for the turn becomes a prompt of its own, ahead of the follow-ups."""
        self.follow_ups[:0] = self.steering
        self.steering = []
