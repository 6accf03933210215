"""The app's colours, over the terminal's own background and text colour."""

import os

from rich.console import Console
from rich.theme import Theme as RichTheme
from textual.color import Color
from textual.theme import Theme

from luxe_core import Mode

TONES = ("accent", "plan", "error")

# On dark, and on light.
_INKS = {
    "accent": ("#e8b866", "#9a6700"),
    "plan": ("#8ab4f8", "#1a5fd0"),
    "error": ("#f47f83", "#c9252d"),
    "ok": ("#84cf94", "#1a7f37"),
    "muted": ("#9399a3", "#656d76"),
    "faint": ("#545a64", "#b4bac2"),
    "keyword": ("#c9a0f0", "#8250df"),
    "literal": ("#f0a070", "#b34700"),
    "name": ("#7fcfd6", "#0a6f7a"),
}
# How much of which ink is mixed into the background; then what stands in among 256 colours, on dark and on light.
_TINTS = {
    "panel": ("muted", 0.11, (235, 255)),
    "chosen": ("muted", 0.24, (237, 253)),
    "added": ("ok", 0.15, (235, 194)),
    "removed": ("error", 0.15, (235, 224)),
}


def tone(mode: Mode) -> str:
    """The ink that marks a mode."""
    if not mode.guarded:
        return "error"
    return "plan" if mode.read_only else "accent"


def _is_light(wanted: str, reported: str | None) -> bool:
    if wanted != "auto":
        return wanted == "light"
    if reported:
        return Color.parse(reported).brightness > 0.5
    background_number = os.environ.get("COLORFGBG", "").split(";")[-1]
    return background_number in ("7", "15")  # the two whites


class Palette:
    """The colours for a dark or a light terminal. `reported` is the background that the terminal gave, if it did."""

    def __init__(self, wanted: str, reported: str | None, *, truecolor: bool) -> None:
        self._light = _is_light(wanted, reported)
        self._inks = {name: light if self._light else dark for name, (dark, light) in _INKS.items()}
        styles = self._inks | self._tints(reported if wanted == "auto" else None, truecolor)
        # Among 256 colours, no dark green or red is soft enough to read code on, so the code itself takes the colour.
        styles["added.code"] = "none" if truecolor else self._inks["ok"]
        styles["removed.code"] = "none" if truecolor else self._inks["error"]
        # It knows each ink and tint as the name of a style.
        self.console = Console(theme=RichTheme(styles, inherit=False), markup=False, emoji=False, highlight=False)

    def _tints(self, background: str | None, truecolor: bool) -> dict[str, str]:
        usual_background, usual_text = ("#ffffff", "#1f2328") if self._light else ("#16181d", "#dfe2e7")
        paper = Color.parse(background or usual_background)
        # Unless the terminal told its background, its own text colour may not show on a tint.
        text = "" if background else usual_text
        tints = {}
        for name, (ink, share, (on_dark, on_light)) in _TINTS.items():
            if truecolor:
                colour = paper.blend(Color.parse(self._inks[ink]), share).hex
            else:
                colour = f"color({on_light if self._light else on_dark})"
            tints[name] = f"{text} on {colour}"
        return tints

    def theme(self, accent: str) -> Theme:
        """Textual's theme for one of the `TONES`."""
        inks = self._inks
        variables = {"text-muted": inks["muted"], "border-blurred": inks["faint"], "scrollbar": inks["faint"]}
        variables |= dict.fromkeys(("ansi-background", "ansi-foreground", "scrollbar-background"), "ansi_default")
        signals = {"error": inks["error"], "success": inks["ok"]}
        return Theme(accent, inks[accent], dark=not self._light, ansi=True, variables=variables | signals)
