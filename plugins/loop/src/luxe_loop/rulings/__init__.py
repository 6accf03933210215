"""All that lies between the agent's claim that a phase is done and the ruling on it.

`choosing` finds the gates and the reviewer in force, `gates` runs them, and `baselines` keeps their results from
the phase's start. `checker` turns what they say into a ruling, and writes it in the phase's `record`.
"""

from .checker import Checker
from .choosing import Checks, choose_checks
from .record import Check, Record, Ruling, Step, Surroundings

__all__ = ["Check", "Checker", "Checks", "Record", "Ruling", "Step", "Surroundings", "choose_checks"]
