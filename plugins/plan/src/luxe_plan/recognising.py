"""Telling a plan that is laid out in words from an answer that happens to be a list."""

import re

_CODE_BLOCK = r"(?ms)^[ \t]*```.*?^[ \t]*```"
_NUMBERED = r"(?:#+[ \t]*)?\**(?:\d+[.)](?!\d)|(?:step|phase) \d+[.:]?)"
_NUMBERED_ITEM = rf"(?im)^[ \t]*{_NUMBERED}(.*)"
_BULLET = r"(?m)^[-*] (.*)"
_OPEN_BOX = r"(?m)^[ \t]*[-*] \[ \]"
_STEP_HEADING = r"(?im)^#+[ \t]*(?:step|phase) \d+"
_ANNOUNCES_WORK = (
    r"(?im)^[#* ]*(?:implementation |proposed )?plan\b(?![.-]\w| mode)"  # a heading
    r"|\b(?:my|here(?:'s| is) (?:the|a)) (?:\w+ )?(?:plan|proposal)\b|\bI propose"
)
_ORDERS_A_CHANGE = (
    r"(?i)\W*(?:(?:first|then|next|finally),? )?(?:I(?:'ll| will|'d| would) )?"
    r"(?:add|build|change|convert|create|define|delete|document|drop|edit|extend|extract|fix|implement|introduce|make"
    r"|migrate|modify|move|refactor|remove|rename|replace|rewrite|split|switch|test|update|wire|wrap|write) "
)


def reads_like_a_plan(reply: str) -> bool:
    """A model may lay its plan out in words, though it was asked for a checklist.

    A list of reasons, findings or questions is no plan. One that is announced as a plan is, and so is one whose items
    order changes. The words are English: in another language, only boxes or the checklist bring the question up.
    """
    prose = re.sub(_CODE_BLOCK, "", reply)
    if len(re.findall(_OPEN_BOX, prose)) > 1 or len(re.findall(_STEP_HEADING, prose)) > 1:
        return True
    items = re.findall(_NUMBERED_ITEM, prose) or re.findall(_BULLET, prose)
    questions = [item for item in items if item.rstrip("* ").endswith("?")]
    if len(questions) * 2 >= len(items):
        return False
    orders = [item for item in items if re.match(_ORDERS_A_CHANGE, item)]
    mostly_orders = len(items) > 1 and len(orders) * 2 >= len(items)
    return mostly_orders or bool(re.search(_ANNOUNCES_WORK, prose))
