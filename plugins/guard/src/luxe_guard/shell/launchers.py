"""Programs that run other programs or code: what each one would start."""

import re
import shlex
from collections.abc import Callable, Iterator

from attrs import evolve, frozen

from luxe_guard.shell import find, git
from luxe_guard.shell.builtins import ASSIGNMENT
from luxe_guard.shell.disk import Disk
from luxe_guard.shell.marks import DOWNLOADED, STORED, UNKNOWN
from luxe_guard.shell.model import Command, Script
from luxe_guard.shell.options import by_name, parse_options, subcommands

Launches = Iterator[Command | Script]

_URL = re.compile(r"(https?|ftp)://")
# The plainest ways for code in another language to download, run a shell command, and run text as code.
_FETCHES = re.compile(r"(urlopen|fetch|\.get|file_get_contents)\(\s*['\"]https?://")
_SHELLS_OUT = re.compile(r"""\b(?:system|execSync)\((['"])(?P<script>[^'"\\]*)\1\)""")
_EVALUATES = re.compile(r"(?<![.\w])(exec|eval)\b")


@frozen
class Wrapper:
    """Runs the command that follows its own arguments."""

    valued: str = ""  # its flags that take a value, besides those below
    takes_operand: bool = False  # one stands before the command, as the duration does in `timeout 5 make`
    script: str = ""  # flags whose value is shell text
    folder: str = ""  # flags whose value is the folder to run in
    unless: str = ""  # flags with which it runs nothing
    joins: bool = False  # the command is handed to a shell as one string

    def __call__(self, command: Command, disk: Disk) -> Launches:
        valued = f"{self.valued} {self.script} {self.folder}"
        options = command.options(valued, mixed=False)
        if self.takes_operand:
            if len(options.operands) < 2:
                return
            after = parse_options(options.operands[1:], valued, mixed=False)
            options = evolve(after, flags=[*options.flags, *after.flags])
        if options.has(self.unless):
            return
        command = command.within(*options.values(self.folder))
        for script in options.values(self.script):
            yield Script(script, command)
        if options.operands and self.joins:
            yield Script(" ".join(options.operands), command)
        elif options.operands:
            yield command.running(options.operands)


@frozen
class Interpreter:
    """Runs code in a language that is not followed, so only the code's origin matters."""

    inline: str = "-e"  # flags whose value is code
    valued: str = ""  # its other flags that take a value

    def __call__(self, command: Command, disk: Disk) -> Launches:
        args = command.args[1:] if command.args[:1] == ["run"] else command.args
        if command.name in ("python", "pypy") and (module := _module(command)):
            yield module
            return
        options = parse_options(args, f"{self.inline} {self.valued}", mixed=False)
        source = next(iter(options.operands), "-")
        code = "".join(options.values(self.inline))
        yield from (Script(match["script"], command) for match in _SHELLS_OUT.finditer(code))
        if not code:
            code = DOWNLOADED if _URL.match(source) else disk.read(command.cwd, source, command.stdin)
        fetches = DOWNLOADED in command.stdin or _FETCHES.search(code)
        if DOWNLOADED in code or (fetches and _EVALUATES.search(code)):
            yield command.running([DOWNLOADED])


def _module(command: Command) -> Command | None:
    """`python -m twine` is `twine`."""
    for position, arg in enumerate(command.args):
        if match := re.fullmatch(r"-[BEIOSbdiqsuv]*m(?P<module>.*)", arg):
            rest = command.args[position + 1 :]
            argv = [match["module"], *rest] if match["module"] else rest
            return command.running(argv) if argv else None
        previous = command.argv[position]
        is_script = not arg.startswith("-") and previous not in ("-W", "-X")
        if is_script:
            break
    return None


def _shell(command: Command, disk: Disk) -> Launches:
    # `+o name` turns off what `-o name` turns on. The operands are then taken as they were written.
    args = ["-" + arg[1:] if arg.startswith("+") else arg for arg in command.args]
    options = parse_options(args, "-o -O --rcfile --init-file", mixed=False)
    operands = command.argv[len(command.argv) - len(options.operands) :]
    if options.has("-n --version"):
        return
    if options.has("-c --command") and operands:
        yield Script(operands[0], command, operands[1:] or ["sh"])
    elif operands and not options.has("-s"):
        yield Script(disk.read(command.cwd, operands[0], command.stdin), command, operands)
    else:
        yield Script(command.stdin, evolve(command, stdin=""), ["sh", *operands])


def _env(command: Command, disk: Disk) -> Launches:
    options = command.options("-u --unset -C --chdir -S --split-string -a -P", mixed=False)
    if options.values("-S --split-string"):
        words = options.first_value("-S --split-string")
        position = next(position for position, arg in enumerate(command.argv) if arg.endswith(words))
        yield Script(f"env {words} {shlex.join(command.argv[position + 1 :])}", command)
        return
    argv = [*options.operands]
    env = {**command.env, **dict.fromkeys(options.values("-u --unset"), "")}
    while argv and ("=" in argv[0] or argv[0] in ("-", STORED, UNKNOWN)):
        if assignment := ASSIGNMENT.fullmatch(argv.pop(0)):
            env[assignment[1]] = assignment[2]
    command = evolve(command, env=env).within(*options.values("-C --chdir"))
    if argv:
        yield command.running(argv)


def _xargs(command: Command, disk: Disk) -> Launches:
    options = command.options(
        "-a -d -E -I -J -L -n -P -s -j --arg-file --delimiter --max-args --max-procs --max-chars --jobs",
        mixed=False,
    )
    argv, items = [*options.operands] or ["echo"], command.stdin or UNKNOWN
    if ":::" in argv:
        separator = argv.index(":::")  # after it, parallel takes its items from the command line
        argv, items = argv[:separator], "\n".join(argv[separator + 1 :])
    command = evolve(command, stdin="")
    slot = options.first_value("-I -J --replace") or "{}"
    if command.name == "parallel":
        template = " ".join(argv if slot in " ".join(argv) else [*argv, slot])
        for item in items.splitlines():
            yield Script(template.replace(slot, shlex.quote(item) if argv else item), command)
    elif options.has("-I -J -i --replace"):
        for item in items.splitlines():
            yield command.running([word.replace(slot, item) for word in argv])
    else:
        yield command.running([*argv, *(item.strip("'\"") for item in items.split())])
        if options.has("-0 --null -d --delimiter") and argv[-1] == "-c":  # the whole input may be one script
            yield command.running([*argv, items])


def _program_file(command: Command, disk: Disk) -> Launches:
    """For programs that take their code with `-f`."""
    files = command.options("-f --file").values("-f --file")
    if any(DOWNLOADED in disk.read(command.cwd, file, command.stdin) for file in files):
        yield command.running([DOWNLOADED])


def _trap(command: Command, disk: Disk) -> Launches:
    match command.options().operands:
        case [handler, _signal, *_]:
            yield Script(handler, command)


_NPX = Wrapper("-p --package -w --workspace --prefix --registry --cache", script="-c --call")
_UV = Wrapper(
    "-p --python -w --with --with-editable --with-requirements --from --extra --group --package "
    "--only-group --no-group --project --env-file --index --index-url --extra-index-url "
    "--default-index --cache-dir --config-file --spec",
    folder="--directory",
)
_LAUNCHERS: dict[str, Callable[[Command, Disk], Launches]] = by_name(
    {
        "sh bash dash zsh ksh mksh ash fish csh tcsh rbash": _shell,
        "env": _env,
        "xargs parallel": _xargs,
        "trap": _trap,
        "awk gawk make": _program_file,
        "hub": lambda command, disk: iter([command.running(["git", *command.args])]),
        "find": lambda command, disk: find.actions(command),
        "git": lambda command, disk: git.launches(command),
        "builtin nohup setsid busybox toybox coproc chronic unbuffer noglob corepack": Wrapper(),
        "torsocks proxychains proxychains4 fakeroot eatmydata valgrind": Wrapper(),
        "command": Wrapper(unless="-v -V"),
        "exec": Wrapper("-a"),
        "time": Wrapper("-f -o --format --output"),
        "timeout gtimeout": Wrapper("-s -k --signal --kill-after", takes_operand=True),
        "nice ionice": Wrapper("-n -c --adjustment --class --classdata"),
        "stdbuf": Wrapper("-i -o -e --input --output --error"),
        "caffeinate": Wrapper("-t -w"),
        "taskset chrt chroot faketime setarch": Wrapper(takes_operand=True),
        "flock": Wrapper("-w -E --timeout --wait", takes_operand=True, script="-c --command"),
        "strace ltrace": Wrapper("-e -o -p -s -u -E -P"),
        "unshare nsenter setpriv prlimit": Wrapper("-t --target"),
        "xvfb-run": Wrapper("-n -s -e -f --server-args --server-num"),
        "watch": Wrapper("-n --interval", joins=True),
        "script su": Wrapper(script="-c --command"),
        "sudo doas": Wrapper("-u -g -p -C -h --user --group", folder="-D --chdir"),
        "dotenv": Wrapper("-e -f"),
        "cross-env": _env,
        "npx pnpx bunx": _NPX,
        "uvx": _UV,
        "python pypy ipython": Interpreter("-c", "-W -X"),
        "node nodejs bun deno tsx ts-node": Interpreter("-e -p --eval --print", "-r --require"),
        "-": Interpreter(),  # as in `uv run -`
        "perl": Interpreter("-e -E", "-I -M"),
        "ruby": Interpreter("-e", "-I -r"),
        "php": Interpreter("-r", "-d"),
        "pwsh powershell": Interpreter("-c -Command"),
        "lua luajit rscript julia osascript tclsh elixir groovy swift guile racket": Interpreter(),
    }
)
# Tools for which only some subcommands run another program.
_RUNNERS = {
    "uv": {"run": _UV, "tool run": _UV},
    **by_name(
        {
            "npm": {"exec": _NPX, "x": _NPX},
            "pnpm yarn": {"exec": _NPX, "dlx": _NPX},
            "bun": {"x": _NPX},
            "pipx": {"run": _UV},
            "poetry pipenv pdm hatch rye pixi dotenv": {"run": Wrapper("-e --environment")},
            "conda mamba micromamba": {"run": Wrapper("-n -p --name --prefix", folder="--cwd")},
            "bundle pyenv rbenv asdf opam stack": {"exec": Wrapper()},
            "direnv mise": {"exec": Wrapper(takes_operand=True)},
            "tmux": by_name({"new new-session new-window": Wrapper("-s -n -t -x -y", folder="-c", joins=True)}),
            "rustup": {"run": Wrapper(takes_operand=True)},
        }
    ),
}


def launches(command: Command, disk: Disk) -> Launches:
    """The commands and scripts that a command starts."""
    yield from _as_a_file(command, disk)
    if re.fullmatch(r"git-[a-z-]+", command.name):
        yield command.running(["git", command.name.removeprefix("git-"), *command.args])
    elif versioned := re.fullmatch(r"(?P<program>[\w-]+)(@|==).+", command.name):  # as in `npx npm@10`
        yield command.running([versioned["program"], *command.args])
    for subcommand, wrapper in _RUNNERS.get(command.name, {}).items():
        length = len(subcommand.split())
        for tail in subcommands(command.args):
            if " ".join(tail[:length]) == subcommand:
                yield from wrapper(command.running(tail[length - 1 :]), disk)  # its last word stands as the program
                return
    if launcher := _LAUNCHERS.get(command.name):
        yield from launcher(command, disk)


def runs_what_it_is_given(name: str) -> bool:
    """Whether a program's arguments can be another command, or code."""
    return name in _LAUNCHERS or name in _RUNNERS


def _as_a_file(command: Command, disk: Disk) -> Launches:
    """The program's own code, if it is remote or the script has just written it."""
    program = command.argv[0]
    if _URL.match(program):  # as in `uv run https://...`
        yield command.running([DOWNLOADED])
        return
    code = disk.read(command.cwd, program) if disk.texts else STORED
    is_another_language = re.match(r"#!(?!.*sh\b)", code)
    is_shell_script = code != STORED and "/" in program and not is_another_language
    if is_shell_script or DOWNLOADED in code:
        yield Script(code, command, command.argv)
