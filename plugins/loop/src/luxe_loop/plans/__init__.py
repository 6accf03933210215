"""Reading a plan as people write it.

`document` finds the lines that count, `markers` the ones that could begin a phase, `choosing` picks among them, and
`splitting` cuts the text there. `reading` then numbers the phases, `directives` reads what each says of itself, and
`leftovers` names whatever looks like work and is in none.
"""

from .finding import find_plan
from .reading import Plan, goal_plan, parse_plan

__all__ = ["Plan", "find_plan", "goal_plan", "parse_plan"]
