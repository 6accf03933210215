"""What a prompt needs from the agent. People ask in too many ways for a pattern, so the model says, in its first round.

The patterns here only correct or refine its verdict.
"""

import json
import re

from luxe_core import Json, parse_json, prompt_text

CHANGING_NEEDS = ("fix", "edit", "create", "delete", "move")
_NEEDS = (*CHANGING_NEEDS, "run", "answer")

NEEDS_SCHEMA: Json = {
    "type": "object",
    "properties": {"needs": {"enum": list(_NEEDS)}},
    "required": ["needs"],
    "additionalProperties": False,
}

_ONLY_A_QUESTION = r"(?is)\A\W*(what|which|where|when|who|why|how)\b(?! about)((?![.!?]\s+\w).)*\Z"
_FORBIDS_CHANGES = r"(?i)\b(don.t|do not|without) (chang|edit|modify|touch)\w* any(thing| files?)\b(?! else)"
_FILES = r"[\w/-]*\.[A-Za-z]\w*|\w+/|\b(?:\w*files?|folders?|director(?:y|ies))\b"
_NOT_FORBIDDEN = r"(?<!not\ )(?<!n.t\ )(?<!dont\ )(?<!never\ )"
_ORDER_TO_DELETE = rf"""(?ix)
    {_NOT_FORBIDDEN} \b(?:delete|remove|erase|rm|drop|trash|rid\ of|clean\ (?:up|out))
    \ (?:(?:the|all|both|every|my|our|this|that|these|those)\ )* (?:\w+\ )?  # as in "all the old "
    [`"'*]* ({_FILES}) (?!\w|['\u2019]s)
  | ({_FILES}) [`"']? \ (?:can|may|should|must|has\ to|needs?\ to) \ (?:go|be\ (?:deleted|removed))\b
"""
_ORDER_TO_EMPTY = rf"""(?ix)
    {_NOT_FORBIDDEN} (?<!an\ )(?<!the\ ) \b(?:empty|clear|truncate|wipe|blank)(?:\ out)?
    (?!\ (?!(?:the|all|both|every|this|these)\ ) (?:\w+\ )? (?:files?|folders?)\b)  # as in "empty files crash it"
    \ (?:(?:the|all|both|every|my|our|this|that|these|those)\ )* (?:contents?\ of\ |(?!(?:from|in)\ )\w+\ )?
    [`"'*]* ({_FILES}) (?!\w|['\u2019]s)
  | {_NOT_FORBIDDEN} \b(?:delete|remove|erase|clear)\ (?:everything|all\ (?:the\ )?(?:lines|text))\ (?:in|from)
    \ [`"']*({_FILES})
"""
_ORDER_TO_OVERWRITE = rf"""(?ix)
    {_NOT_FORBIDDEN} (?: \b(?:overwrite|replace|rewrite|regenerate|rebuild) | >
                       | \b(?:save|write|put|dump|redirect|copy|move|rename)\ (?:\S+\ ){{0,6}}?(?:to|into|over|as) )
    \ (?:the\ )?(?:file\ )? [`"'*]* ([\w./-]*\w) (?![\w.]*['\u2019]s)
"""
_TESTS = r"(?i)\b((py)?tests?|CI|suite)(\b|_)"
_CRASH = r"(?i)\b(crash\w*|traceback|exception|an error|fails? (to|when|with)|(won.t|doesn.t|does not) run)\b"
_COMMAND = r"(?<![\w.])(python[\d.]*|node|ruby|php|bash|sh|go run) [\w./-]+\.\w+|(?<!\S)\./\w"
_FILE_NAME = r"[\w.-]*\.[A-Za-z]\w+\b(?![(.]\w)"
_TESTS_ARE_TO_CHANGE = (
    r"(?i)\btest\S* (itself )?(is|are) (wrong|outdated|out of date|stale)"
    r"|(?<!not )(?<!n.t )(?<!never )\b(add|change|delete|edit|remove|rewrite|update|write) (\S+ ){0,3}tests?\b"
)
_DROPPING = r"(?i)\b(replac|rewrit|overwrit|instead|renam|remov|delet|drop|rid of|keep only|except)"


def question_about(task: str) -> str:
    """Without the examples in this, a small model takes nearly every message for a question."""
    return prompt_text(__package__, "needs", task=json.dumps(task, ensure_ascii=False))


def need_in(reply: str, prompt: str) -> str:
    """The model's verdict. In doubt it is "answer", which holds the model to nothing."""
    match parse_json(reply):
        case {"needs": str(need)} if need in _NEEDS:
            wants_only_words = re.search(_ONLY_A_QUESTION, prompt) or re.search(_FORBIDS_CHANGES, prompt)
            if need in CHANGING_NEEDS and wants_only_words:
                return "answer"
            return "edit" if need in ("delete", "move") and not _is_about_whole_files(prompt) else need
    return "answer"


def _is_about_whole_files(prompt: str) -> bool:
    """Told to get rid of a function, the model would delete the file that holds it."""
    return re.search(_FILES, _without_places(prompt)) is not None


def ordered_deletions(prompt: str) -> list[str]:
    """What a prompt says in so many words to delete: each a name, an ending such as ".bak", or a word like "files"."""
    return [
        after_verb or before_verb for after_verb, before_verb in re.findall(_ORDER_TO_DELETE, _without_places(prompt))
    ]


def ordered_emptyings(prompt: str) -> list[str]:
    """The same, for what it says to leave empty."""
    return [named or place for named, place in re.findall(_ORDER_TO_EMPTY, prompt)]


def ordered_overwrites(prompt: str) -> list[str]:
    """The names of what it says to put other text in, as "save the output to out.txt" does."""
    return re.findall(_ORDER_TO_OVERWRITE, prompt)


def _without_places(prompt: str) -> str:
    """A prompt without such phrases as "from a.py", which say where something is."""
    return re.sub(rf"(?i)\b(from|in|inside|out of) (the )?(\w+ )?\W?({_FILES})", "", prompt)


def mentions_tests(prompt: str) -> bool:
    return re.search(_TESTS, prompt) is not None


def mentions_crash(prompt: str) -> bool:
    return re.search(_CRASH, prompt) is not None


def mentions_command(prompt: str) -> bool:
    return re.search(_COMMAND, prompt) is not None


def file_names_in(prompt: str) -> set[str]:
    return set(re.findall(_FILE_NAME, prompt))


def wants_tests_changed(prompt: str) -> bool:
    return re.search(_TESTS_ARE_TO_CHANGE, prompt) is not None


def may_mean_to_drop_text(task: str) -> bool:
    return re.search(_DROPPING, task) is not None
