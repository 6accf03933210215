"""What other agents call the standard tools and their arguments. Models that were trained there use these names.

Letter case, hyphens and underscores do not count, so `file_path` stands for `filePath` too.
"""

import json
import shlex
from collections.abc import Callable

from luxe_core import Json

TOOL_NAMES = {
    "bash": (
        *("shell", "sh", "terminal", "exec", "run", "shell_command", "exec_command", "execute_command"),
        *("execute_bash", "run_command", "run_shell_command", "run_terminal_cmd"),
    ),
    "read": ("read_file", "view", "view_file", "open_file", "cat", "ls", "list_dir", "list_directory", "list_files"),
    "write": ("write_file", "write_to_file", "create_file"),
    "edit": ("edit_file", "multi_edit", "replace", "str_replace", "search_replace"),
    "grep": ("rg", "grep_search", "search_files", "search_file_content"),
    "glob": ("find_files", "file_search"),
    "web_fetch": ("fetch", "fetch_url"),
}

_FILE = ("file_path", "file_name", "target_file", "absolute_path", "relative_path")
_FOLDER = ("dir", "dir_path", "directory", "folder", "target_directory")
ARGUMENT_NAMES: dict[str, dict[str, tuple[str, ...]]] = {
    "bash": {
        "command": ("cmd", "script"),
        "cwd": ("workdir", "working_dir", "working_directory", *_FOLDER),
        "background": ("run_in_background", "is_background"),
        "timeout": ("timeout_secs", "timeout_seconds"),
    },
    "job": {"id": ("job", "job_id")},
    "read": {"path": (*_FILE, *_FOLDER), "offset": ("start_line", "line_start"), "limit": ("max_lines", "num_lines")},
    "write": {"path": _FILE, "content": ("contents", "text", "file_text", "file_content")},
    "edit": {
        "path": _FILE,
        "old_string": ("old", "old_str", "old_text", "search"),
        "new_string": ("new", "new_str", "new_text", "replace", "replacement"),
    },
    "apply_patch": {"input": ("patch", "patch_text", "diff")},
    "grep": {
        "pattern": ("query", "regex"),
        "path": (*_FILE, *_FOLDER),
        "glob": ("include", "include_pattern", "file_pattern"),
        "context": ("-C", "context_lines"),
        "ignore_case": ("-i", "case_insensitive"),
        "files_only": ("-l", "files_with_matches"),
    },
    "glob": {"pattern": ("glob", "glob_pattern", "query"), "path": _FOLDER},
    "web_search": {"query": ("q", "search_term")},
    "mcp": {"args": ("arguments",), "search": ("query",)},
}

# The commonest of ripgrep's file types.
_EXTENSIONS = {
    **dict.fromkeys(("py", "python"), "py pyi"),
    **dict.fromkeys(("js", "javascript"), "js jsx cjs mjs vue"),
    **dict.fromkeys(("ts", "typescript"), "ts tsx cts mts"),
    **dict.fromkeys(("md", "markdown"), "md markdown mdx"),
    **{name: name for name in ("go", "java", "json", "toml", "php", "swift", "sql")},
    "rust": "rs",
    "yaml": "yaml yml",
}

# Arguments in which a model tells a person why it calls a tool. They change nothing.
REMARKS = frozenset({"description", "explanation", "reason", "reasoning", "justification", "thought", "intent"})


def _without(arguments: Json, *names: str) -> Json:
    return {name: value for name, value in arguments.items() if name not in names}


def _command_as_list(arguments: Json) -> Json:
    name = "cmd" if "cmd" in arguments else "command"
    match arguments.get(name):
        case [str(script)] | ["bash" | "sh" | "/bin/bash", "-c" | "-lc", str(script)]:
            return arguments | {name: script}
        case ["apply_patch", str(patch)]:
            return arguments | {name: f"apply_patch <<'LUXE_PATCH'\n{patch}\nLUXE_PATCH"}
        # With a space in its first item, it could as well be a list of whole commands.
        case [str(program), *words] if " " not in program and all(isinstance(word, str) for word in words):
            return arguments | {name: shlex.join([program, *words])}
    return arguments


def _timeout_in_milliseconds(arguments: Json) -> Json:
    match arguments:
        case {"timeout_ms": int(milliseconds)} if "timeout" not in arguments:
            return _without(arguments, "timeout_ms") | {"timeout": milliseconds / 1000}
    return arguments


def _range_of_lines(arguments: Json) -> Json:
    if "offset" in arguments or "limit" in arguments:
        return arguments
    for first_name, last_name in (("start_line", "end_line"), ("line_start", "line_end")):
        first, last = arguments.get(first_name) or 1, arguments.get(last_name)
        if isinstance(first, int) and isinstance(last, int) and last >= first:
            return _without(arguments, first_name, last_name) | {"offset": first, "limit": last - first + 1}
    return arguments


def _json_as_content(arguments: Json) -> Json:
    """A JSON file's content, sent as the value itself."""
    match arguments:
        case {"path": str(path), "content": dict() as value} if path.endswith(".json"):
            return arguments | {"content": json.dumps(value, indent=2, ensure_ascii=False) + "\n"}
    return arguments


def _search_options(arguments: Json) -> Json:
    """Options that `grep` meets by showing as much as was asked for, or more."""
    converted = _without(arguments, "-n", "head_limit", "max_results")
    if converted.get("output_mode") in ("content", "files_with_matches"):
        converted.setdefault("files_only", converted.pop("output_mode") != "content")
    if isinstance(converted.get("case_sensitive"), bool):
        converted.setdefault("ignore_case", not converted.pop("case_sensitive"))
    sides = [name for name in ("-A", "-B", "-C", "context") if isinstance(converted.get(name), int)]
    if sides:
        converted["context"] = max([converted.pop(name) for name in sides])
    return converted


def _file_type_as_glob(arguments: Json) -> Json:
    match arguments:
        case {"type": str(kind)} if kind in _EXTENSIONS and not arguments.get("glob"):
            return _without(arguments, "type") | {"glob": ",".join(f"*.{one}" for one in _EXTENSIONS[kind].split())}
    return arguments


def _question_about_page(arguments: Json) -> Json:
    """Elsewhere a second model answers it from the page. Here the model gets the page."""
    return _without(arguments, "prompt")


def _states_of_items(arguments: Json) -> Json:
    def converted(item: object) -> object:
        match item:
            case {"status": "in_progress" | "completed" as status, **others}:
                return others | {"status": "done" if status == "completed" else "doing"}
        return item

    items = arguments.get("items")
    return arguments | {"items": [converted(item) for item in items]} if isinstance(items, list) else arguments


# For arguments that differ by more than their name.
CONVERSIONS: dict[str, tuple[Callable[[Json], Json], ...]] = {
    "bash": (_command_as_list, _timeout_in_milliseconds),
    "read": (_range_of_lines,),
    "write": (_json_as_content,),
    "grep": (_search_options, _file_type_as_glob),
    "todo": (_states_of_items,),
    "web_fetch": (_question_about_page,),
}
