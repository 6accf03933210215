"""Stand-ins for text that exists only once a script runs.

Each is a Unicode noncharacter, so it travels inside ordinary strings: through variables,
pipes, files and scripts nested in scripts.
"""

UNKNOWN = "\ufdd0"  # anything at all
DOWNLOADED = "\ufdd1"  # came from the network
PROCESSES = "\ufdd2"  # ids found by searching the machine's processes
STORED = "\ufdd3"  # a file on disk, or a tool's shell set-up: running it is running a script
UNSET = "\ufdd4"  # a variable with no value: empty, though hardly meant to be
NAME = "\ufdd5"  # part of one file name, such as a number or a date
EVERY_NAME = f"[{NAME}]*"  # counts as `*`, but matches no file

UNRESOLVED = UNKNOWN + DOWNLOADED + PROCESSES + STORED + UNSET
_SHOWN = str.maketrans(dict.fromkeys(UNRESOLVED + NAME, "…"))


def unresolved(text: str) -> bool:
    """Whether a path with this text could lead anywhere."""
    return any(mark in text for mark in UNRESOLVED)


def derived(*sources: str) -> str:
    """Unknown text that remembers where its sources came from."""
    text = "".join(sources)
    return UNKNOWN + "".join(mark for mark in (DOWNLOADED, PROCESSES) if mark in text)


def shown(text: str) -> str:
    """The text as a message shows it."""
    return text.replace(EVERY_NAME, "*").translate(_SHOWN)
