"""Follows the gate's commands into the project's scripts, Make targets and package scripts."""

import json
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from posixpath import basename, join, normpath

Read = Callable[[str], str | None]

SHELLS = {"sh", "bash", "zsh", "dash", "source", "."}
INTERPRETER = re.compile(r"python[\d.]*|node|tsx|ts-node|deno|bun|ruby|perl")
PACKAGE_MANAGERS = {"npm", "pnpm", "yarn", "bun"}
# Words that may stand before the program.
WRAPPER = re.compile(
    r"env|exec|time|timeout|nice|command|uv|poetry|pdm|pipenv|run|npx|cross-env|xvfb-run"
    r"|if|then|else|do|!|\w+=.*|-.*|\d+[smh]?"
)
RECIPE_FILES = {
    "make": ("GNUmakefile", "makefile", "Makefile"),
    "gmake": ("GNUmakefile", "makefile", "Makefile"),
    "just": ("justfile", "Justfile", ".justfile"),
}
# Building is the agent's to change, even where the tests depend on it.
BUILD_STEP = re.compile(r".*[./$%].*|(pre)?(build|compile|install|deps|generate|venv|all)")
MAKE_SWITCHES = re.compile(r"(?m)^(\.IGNORE|\.ONESHELL|\.SHELLFLAGS|SHELL|MAKEFLAGS|export PATH)\b.*")
# A rule's targets, its prerequisites and its recipe.
MAKE_RULE = re.compile(r"(?m)^([^\s#:=][^:=\n]*)::?(?!=)(.*)((?:\n(?:[ \t#].*)?$)*)")
WHOLE_FILES = {"nox": "noxfile.py", "task": "Taskfile.yml"}


class Scripts:
    """What the gate runs in one state of the workspace: `found` maps (file, part) to its text."""

    def __init__(self, read: Read) -> None:
        self.read = read
        self.found: dict[tuple[str, str], str] = {}

    def follow(self, argv: Sequence[str], folder: str) -> None:
        start = next((i for i, word in enumerate(argv) if not WRAPPER.fullmatch(word)), None)
        if start is None:
            return
        path, *rest = argv[start:]
        program, operands = basename(path), [word for word in rest if not word.startswith("-")]
        if "/" in path:
            self._file(folder, path, folder)
        if program in SHELLS and operands:
            inline = any(re.fullmatch(r"-\w*c", word) for word in rest)
            script = next((word for word in operands if word != "pipefail"), "")
            if inline:
                self._shell(script, folder)
            else:
                self._file(folder, script, folder, shell=True)
        elif program in RECIPE_FILES:
            self._recipes(program, rest, folder)
        elif program in PACKAGE_MANAGERS:
            self._package(rest, folder)
        elif program in WHOLE_FILES:
            self._file(folder, WHOLE_FILES[program], folder)
        elif program == "tox":
            text = self.read(file := normpath(join(folder, "tox.ini"))) or ""
            commands = re.findall(r"(?m)^(?:commands|ignore_outcome)\w* *=.*(?:\n[ \t].*)*", text)
            self._note(file, "commands", "\n".join(commands))
        if INTERPRETER.fullmatch(program) and operands and rest[0] not in ("-c", "-e"):
            self._interpreted(rest, operands[0], folder)

    def _interpreted(self, arguments: list[str], first: str, folder: str) -> None:
        if "-m" not in arguments[: arguments.index(first)]:
            self._file(folder, first, folder)
            return
        module = first.replace(".", "/")
        for file in (f"{module}.py", f"{module}/__main__.py"):
            self._file(folder, file, folder)
        self.follow(arguments[arguments.index(first) :], folder)

    def _note(self, file: str, part: str, text: str) -> bool:
        """Records a script without its comments and layout. False if it is already known."""
        lines = (" ".join(line.split()) for line in text.splitlines())
        kept = "\n".join(line for line in lines if line and not re.match("#(?!!)|//", line))
        is_new = bool(text) and (file, part) not in self.found
        if is_new:
            self.found[file, part] = kept
        return is_new

    def _file(self, base: str, path: str, folder: str, *, shell: bool = False) -> None:
        file = normpath(join(base, path))
        text = self.read(file) or ""
        shell = shell or file.endswith(".sh") or bool(re.match(r"#!.*sh\b", text))
        if self._note(file, "", text) and shell:
            here = re.sub(r'\$\(dirname "?\$\{?(0|BASH_SOURCE\S*?)\}?"?\)', join(path, ".."), text)
            self._shell(here, folder)

    def _shell(self, script: str, folder: str) -> None:
        for argv in _commands(script):
            if argv[0] == "cd" and argv[1:]:
                folder = normpath(join(folder, argv[1]))
            else:
                self.follow(argv, folder)

    def _package(self, arguments: list[str], folder: str) -> None:
        subfolder, arguments = _take(arguments, "--prefix", "--cwd", "--dir", "-C", "-w", "--workspace")
        folder = normpath(join(folder, subfolder))
        file = normpath(join(folder, "package.json"))
        words = [w for w in arguments if not w.startswith("-") and w not in ("run", "run-script")]
        try:
            scripts = json.loads(self.read(file) or "{}").get("scripts", {})
        except ValueError:
            return
        if not words:
            return
        name = "test" if words[0] == "t" else words[0]  # `npm t` is short for `npm test`
        for each in (f"pre{name}", name, f"post{name}"):
            if not BUILD_STEP.fullmatch(each) and self._note(file, each, scripts.get(each, "")):
                self._shell(scripts[each], folder)
        npmrc = normpath(join(folder, ".npmrc"))
        self._note(npmrc, "script-shell", "".join(re.findall("script-shell.*", self.read(npmrc) or "")))

    def _recipes(self, program: str, arguments: list[str], folder: str) -> None:
        subfolder, arguments = _take(arguments, "-C", "--directory")
        chosen, arguments = _take(arguments, "-f", "--file")
        folder = normpath(join(folder, subfolder))
        files = (normpath(join(folder, each)) for each in ([chosen] if chosen else RECIPE_FILES[program]))
        file, text = next(((each, text) for each in files if (text := self.read(each))), ("", ""))
        text = text.replace("\r\n", "\n").replace("\\\n", " ")
        rules = MAKE_RULE.findall(text)
        default = [names.split()[0] for names, *_ in rules if not names.startswith(".")][:1]
        targets = [word for word in arguments if re.fullmatch(r"[^-=\d][^=]*", word)] or default
        self._note(file, "options", "\n".join(each[0] for each in MAKE_SWITCHES.finditer(text)))
        for target in targets:  # Grows by each target's prerequisites.
            own = [(needs, recipe) for names, needs, recipe in rules if target in names.split()]
            checks = [n for needs, _ in own for n in needs.partition("#")[0].split() if not BUILD_STEP.fullmatch(n)]
            recipe = _expanded("".join(recipe for _, recipe in own), text)
            if self._note(file, target, " ".join(checks) + recipe):
                targets += checks
                for line in recipe.splitlines():
                    self._shell(line.lstrip("\t @-+"), folder)


def _expanded(recipe: str, makefile: str) -> str:
    """A recipe with the variables that name its programs and flags filled in."""
    variables = {"MAKE": "make"}
    for key, sign, text in re.findall(r"(?m)^(?:export |override )?(\w+) *([:?+]*)= *(.*)", makefile):
        variables[key] = f"{variables.get(key, '')} {text}" if sign == "+" else text
    for _ in range(3):
        recipe = re.sub(r"\$[({](\w+)[)}]", lambda use: variables.get(use[1], use[0]), recipe)
    return recipe


def _commands(script: str) -> Iterator[list[str]]:
    for line in script.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|()")
        lexer.whitespace_split = True
        try:
            words = [*lexer]
        except ValueError:  # A quotation that goes on over several lines.
            words = line.split()
        argv: list[str] = []
        for word in [*words, ";"]:
            if word.strip(";&|()"):
                argv.append(word)
            elif argv:
                yield argv
                argv = []


def _take(arguments: list[str], *flags: str) -> tuple[str, list[str]]:
    """The value of an option, and the other arguments."""
    for index, word in enumerate(arguments):
        flag, joined, given = word.partition("=")
        if flag in flags:
            end = index + (1 if joined else 2)
            return given or "".join(arguments[index + 1 : end]), arguments[:index] + arguments[end:]
    return "", arguments
