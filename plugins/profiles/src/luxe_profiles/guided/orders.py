"""What a prompt plainly orders. Holding a model to a change that nobody asked for would be worse than letting it stop
early, so only a verb in the imperative counts. In any doubt, as in another language, the model is left to judge.
"""

import re
from collections.abc import Sequence

_FILE_NAME = r"[\w/-]+\.[a-z]\w*"

_LEAD_INS = "please|pls|and|then|let.s|(?:can|could|would|will) you|(?:need|want|like) you to"
_IMPERATIVE = rf"(?im)(?:^\W*|[.!?:;,] +|\b(?:{_LEAD_INS}) )"
_CHANGING_VERBS = (
    "add|append|bump|change|decrease|delete|disable|edit|enable|fix|implement|increase|insert|lower|modify|move|raise"
    "|refactor|remove|rename|repair|replace|set|turn|update"
)
_MAKING_VERBS = "copy|create|generate|make|put|save|write"  # these may as well ask for words: "write a summary"
_WANTS_ONLY_WORDS = (
    r"(?i)\A\W*(what|which|where|when|who|why|how|is|are|does|do|did|should|explain|describe|summari[sz]e|suggest)\b"
    r"|\b(how|what|whether) (to|I|we|you)\b|\b(don.t|do not|without) (chang|edit|modify|touch)\w* any"
)
_SOURCE_SUFFIXES = (".py", ".js", ".mjs", ".ts", ".sh", ".rb", ".go", ".rs", ".c", ".java")
_TESTS = r"(?:(?:py)?test\w*|CI|suite)"
_TROUBLE = r"(?:fail\w*|red|br(?:eak|oke)\w*|crash\w*|error\w*|bl[eo]w\w* up|(?:not|\w+n.t|stopped) pass\w*)"
_FAILING_TESTS = rf"(?i)\b{_TESTS}\b.{{0,40}}\b{_TROUBLE}\b|\b{_TROUBLE} (\w+ )?{_TESTS}\b"
_ASKS_SOMETHING = (
    r"(?i)\b(why|what|which|how|whether|ideas?|explain|tell|show|list|report|describe|ignore)\b"
    r"|[.!?,] +(is|are|does|do|did|should|was)\b"
    r"|\A[^.!?]*\?\s*\Z"  # all of it is one question
)
_CRASH = r"(?i)\b(crash\w*|traceback|exception|\w*error|fails? (to|when|with)|(won.t|doesn.t|does not) run)\b"


def orders_change(prompt: str, files: Sequence[str]) -> bool:
    if re.search(_WANTS_ONLY_WORDS, prompt):
        return False
    if _orders(_CHANGING_VERBS, prompt) or _orders(r"(make|get) .*\b(pass(ing)?|work(ing)?|green)", prompt):
        return True
    if orders_file_operation(prompt, files):
        return True
    return _orders(_MAKING_VERBS, prompt) and bool(new_file_names(prompt, files))


def orders_run(prompt: str) -> bool:
    return _orders("run|execute", prompt) and not re.search(_WANTS_ONLY_WORDS, prompt)


def orders_run_first(prompt: str) -> bool:
    return bool(re.match(r"(?i)\W*(please )?(run|execute)\b", prompt))


def orders_new_program(prompt: str, files: Sequence[str]) -> bool:
    is_program = any(name.endswith(_SOURCE_SUFFIXES) for name in new_file_names(prompt, files))
    return is_program and _orders("add|create|make|write", prompt)


def orders_new_definition(prompt: str) -> bool:
    return _orders(
        r"(add|create|write) (an?|another)( new| helper)? (function|class)(?! (call|\w*method|attribute))", prompt
    )


def orders_file_operation(prompt: str, files: Sequence[str]) -> bool:
    """Whether a file itself is to be moved, copied or deleted, and not something in it."""
    verb = r"(?:rename|move|copy|delete|remove) (?:the file |the )?"
    named = re.findall(rf"{_IMPERATIVE}{verb}`?({_FILE_NAME})`?(?: file)?(?: to | into |\.?$|\. )", prompt)
    return bool(named) and not new_file_names(named[0], files) and not re.search(_WANTS_ONLY_WORDS, prompt)


def new_file_names(prompt: str, files: Sequence[str]) -> set[str]:
    """What looks like the name of a file in a prompt, and is none of these files' paths or names."""
    existing = {name for file in files for name in (file, file.rpartition("/")[2])}
    return set(re.findall(_FILE_NAME, prompt)) - existing


def orders_crash_fixed(prompt: str) -> bool:
    return bool(re.search(_CRASH, prompt)) and _orders(r"fix|repair|(make|get) .*\b(run(ning)?|work(ing)?)", prompt)


def orders_change_to_tests(prompt: str) -> bool:
    if re.search(r"(?i)\btest\S* (itself )?(is|are) (wrong|outdated|out of date|stale)", prompt):
        return True
    return _orders(r"(add|change|delete|edit|remove|rewrite|update|write)s? (\S+ ){0,3}tests?", prompt)


def orders_renaming(prompt: str) -> bool:
    return bool(re.search(r"(?i)\b(rename|everywhere|every (use|occurrence)|all (uses|occurrences))", prompt))


def reports_failing_tests(prompt: str) -> bool:
    """Whether a prompt says that tests fail and asks for nothing else, which people do to have them mended."""
    asks_more = re.search(_ASKS_SOMETHING, prompt) or re.search(_WANTS_ONLY_WORDS, prompt) or orders_run(prompt)
    return bool(re.search(_FAILING_TESTS, prompt)) and not asks_more


def _orders(verbs: str, prompt: str) -> bool:
    return bool(re.search(rf"{_IMPERATIVE}(?:{verbs})\b(?! (?:me|us)\b)", prompt))
