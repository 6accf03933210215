"""Everything that the app's parts add to it."""

from . import commands, composing, diffs, night, permissions, plan, resuming, rewinding, search

FEATURES = tuple(
    part.FEATURE for part in (commands, composing, diffs, night, permissions, plan, resuming, rewinding, search)
)
COMMANDS = {name: command for feature in FEATURES for name, command in feature.commands.items()}
KEYS = {name: key for feature in FEATURES for name, key in feature.keys.items()}
