"""Long pastes and pasted pictures, each of which stands in the draft as a short label."""

import re

from luxe_core import Image, plural

IMAGE_LABEL = r"\[Image \d+\]"
LABEL = rf"\[Paste \d+: [\d,]+ \w+\]|{IMAGE_LABEL}"
_MOST_LINES, _MOST_CHARS = 10, 1000  # of a paste that is shown


class Pastes:
    """What each label stands for, for as long as the app is open."""

    def __init__(self) -> None:
        self._texts: dict[str, str] = {}
        self._images: dict[str, Image] = {}

    def __len__(self) -> int:
        return len(self._texts) + len(self._images)

    def __contains__(self, label: str) -> bool:
        return label in self._texts or label in self._images

    def label_for_text(self, text: str) -> str | None:
        """None for a text that is short enough to show."""
        lines = text.rstrip("\n").count("\n") + 1
        if lines <= _MOST_LINES and len(text) <= _MOST_CHARS:
            return None
        size = plural(lines, "line") if lines > 1 else plural(len(text), "character")
        known = (label for label, earlier in self._texts.items() if earlier == text)
        label = next(known, f"[Paste {len(self._texts) + 1}: {size}]")
        self._texts[label] = text
        return label

    def label_for_image(self, image: Image) -> str:
        label = f"[Image {len(self._images) + 1}]"
        self._images[label] = image
        return label

    def unfold(self, draft: str) -> str:
        return re.sub(LABEL, lambda label: self._texts.get(label[0], label[0]), draft)

    def fold(self, message: str) -> str:
        """A message that comes back to the composer, as it was typed."""
        for label, text in sorted(self._texts.items(), key=lambda item: len(item[1]), reverse=True):
            message = message.replace(text, label)
        return message

    def own_words(self, message: str) -> str:
        """What was typed around the pastes and the pictures, which may be nothing."""
        return re.sub(LABEL, lambda label: " " if label[0] in self else label[0], self.fold(message)).strip()

    def images_in(self, message: str) -> tuple[Image, ...]:
        labels = dict.fromkeys(re.findall(IMAGE_LABEL, message))
        return tuple(self._images[label] for label in labels if label in self._images)
