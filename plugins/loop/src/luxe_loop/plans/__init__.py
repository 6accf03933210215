"""Reading a plan as people write it.

`document` finds the lines that count, `markers` the ones that could begin a phase, and `splitting` chooses among
them. `reading` then numbers the phases, and `directives` reads what each says of itself.
"""

from .finding import find_plan
from .reading import Plan, goal_plan, parse_plan

__all__ = ["Plan", "find_plan", "goal_plan", "parse_plan"]
