"""Which of its arguments a common program reads, writes or deletes."""

import os
import re
from collections.abc import Callable, Iterator, Sequence

from attrs import frozen

from luxe_guard.shell import git
from luxe_guard.shell.disk import Disk
from luxe_guard.shell.marks import DOWNLOADED, NAME, UNSET, derived
from luxe_guard.shell.model import Command, Use
from luxe_guard.shell.options import Options, by_name, parse_options

Uses = Iterator[tuple[Use, str]]

_COPIERS_VALUED = {
    "install": "-t --target-directory -m -o -g --mode --owner --group",
    "rsync": "-e -f --exclude --include --filter --exclude-from --files-from",
    "scp": "-i -o -P -F -J",
}
# `-i`, perhaps after other letters, and the suffix for backups if that is in the same word.
_IN_PLACE = re.compile(r"-(?P<letters>[Enrsuzalpw0-9]*)[iI](?P<suffix>.*)")
_BACKUP_SUFFIX = re.compile(r"|~|[._]\w+")


@frozen
class Program:
    """A program that does the same thing to each of its operands."""

    use: Use | None = None
    valued: str = ""  # its flags that take a value, besides those below
    script: str = ""  # flags that give it a script or a pattern. Without one, that is its first operand.
    in_place: str = ""  # flags that make it write its operands
    quiet: str = ""  # flags with which it leaves its operands alone, or shows nothing of them
    output: str = ""  # flags whose value is written

    def __call__(self, command: Command, disk: Disk) -> Uses:
        options = command.options(f"{self.valued} {self.script} {self.output}")
        files = options.operands
        if self.script and not options.has(self.script):
            files = files[1:]
        use = Use.WRITE if options.has(self.in_place) else self.use
        if use and not options.has(self.quiet):
            yield from ((use, file) for file in files)
        for path in options.values(self.output):
            yield Use.WRITE, _within(command, disk, path)


def _within(command: Command, disk: Disk, path: str) -> str:
    """Writing to a folder is writing something in it."""
    return os.path.join(path, NAME) if disk.is_folder(command.path(path)) else path


def _rm(command: Command, disk: Disk) -> Uses:
    options = command.options()
    recursive = command.name != "rm" or options.has("-r -R --recursive")
    if recursive and command.uses_unset_variable:
        yield Use.DELETE_TREE, UNSET
    for path in options.operands:
        yield Use.DELETE_TREE if recursive else Use.DELETE, path


def _copy(command: Command, disk: Disk) -> Uses:
    """Programs that take sources and then a target."""
    name = command.name
    options = command.options(_COPIERS_VALUED.get(name, "-t -S --target-directory --suffix"))
    if name == "install" and options.has("-d --directory"):
        yield from ((Use.MAKE_FOLDER, path) for path in options.operands)
        return
    if not options.operands or (name == "rsync" and options.has("-n --dry-run")):
        return
    sources, target = _sources_and_target(options)
    is_remote = name in ("rsync", "scp") and ":" in target.partition("/")[0]
    is_folder = _copies_into_folder(command, options, target, disk)
    if not is_remote and any(flag.startswith("--del") for flag, _ in options.flags):
        yield Use.DELETE_TREE, target
    for source in sources:
        # To rsync, a source that ends with a slash stands for what is in it.
        source_name = os.path.basename(source if name == "rsync" else source.rstrip("/"))
        path = os.path.join(target, source_name if source_name.strip(".") else NAME) if is_folder else target
        if not is_remote:
            yield Use.REPLACE if name in ("mv", "ln") else Use.WRITE, path
        real = disk.resolve(command.path(path), follow=False)
        if name == "ln" and options.has("-s --symbolic"):
            disk.links[real] = os.path.join(os.path.dirname(real), source)
            continue
        if name in ("mv", "ln") or options.has("--remove-source-files"):
            yield Use.REPLACE, source
        # A copy under another name would get round the rules for reading the original.
        if is_remote or not os.path.basename(path).startswith(source_name):
            yield Use.READ, source
        disk.texts[real] = disk.read(command.cwd, source, command.stdin)


def _sources_and_target(options: Options) -> tuple[Sequence[str], str]:
    if folders := options.values("-t --target-directory"):
        return options.operands, folders[0]
    if len(options.operands) == 1:  # as in `ln -s ../file`
        return options.operands, "."
    return options.operands[:-1], options.operands[-1]


def _copies_into_folder(command: Command, options: Options, target: str, disk: Disk) -> bool:
    if options.has("-T --no-target-directory") or (command.name == "ln" and options.has("-n")):
        return False
    return bool(options.values("-t --target-directory")) or target.endswith("/") or disk.is_folder(command.path(target))


def _editor(program: Program) -> Callable[[Command, Disk], Uses]:
    """A program whose `-i` may come with a suffix for backups, which is neither more flags nor an operand.

    GNU's sed and Perl take it in the same word, as in `-i.save`, and BSD's sed in the next, as in `-i ''`.
    """

    def uses(command: Command, disk: Disk) -> Uses:
        argv: list[str] = []
        suffix_may_follow = False
        for word in command.argv:
            is_suffix = suffix_may_follow and _BACKUP_SUFFIX.fullmatch(word)
            flag = _IN_PLACE.fullmatch(word)
            is_sed = command.name.endswith("sed")
            if flag and (is_sed or word[flag.end("letters") :].startswith("i")):  # Perl's -I is something else
                # `sed -ie SCRIPT` has the suffix "e", and its script is the first operand.
                argv.append(f"-{flag['letters']}i")
            elif not is_suffix:
                argv.append(word)
            suffix_may_follow = is_sed and flag is not None and not flag["suffix"]
        return program(command.running(argv), disk)

    return uses


def _tee(command: Command, disk: Disk) -> Uses:
    for path in command.options().operands:
        yield Use.WRITE, path
        disk.write(command.cwd, path, command.stdin)


def _dd(command: Command, disk: Disk) -> Uses:
    for arg in command.args:
        key, _, path = arg.partition("=")
        if key == "if":
            yield Use.READ, path
        elif key == "of":
            yield Use.WRITE, path
            disk.write(command.cwd, path, derived(command.stdin))


def _download(command: Command, disk: Disk) -> Uses:
    is_curl = command.name == "curl"
    file_flags = "-o --output" if is_curl else "-O --output-document --out"
    folder_flags = "--output-dir" if is_curl else "-P --directory-prefix --dir"
    log_flags = "-c -D --cookie-jar --dump-header" if is_curl else "-o -a --output-file"
    sending_flags = "-d -F -T --data --data-binary --form --upload-file --post-file"
    options = command.options(f"{file_flags} {folder_flags} {log_flags} {sending_flags} -H -X -u -A -w")
    files = options.values(file_flags)
    names_files_after_urls = options.has("-O --remote-name") if is_curl else not files
    if names_files_after_urls:
        files += [os.path.basename(url.partition("?")[0]) or NAME for url in options.operands if "/" in url]
    for file in files:
        if file != "-":
            path = os.path.join(*options.values(folder_flags), file)
            yield Use.WRITE, path
            disk.write(command.cwd, path, DOWNLOADED)
    yield from ((Use.WRITE, path) for path in options.values(log_flags) if path != "-")
    yield from ((Use.READ, value.partition("@")[2]) for value in options.values(sending_flags))  # as in `-d @file`
    yield from ((Use.READ, path) for path in options.values("-T --upload-file --post-file"))


def _tar(command: Command, disk: Disk) -> Uses:
    args = list(command.args)
    if args and not args[0].startswith("-"):  # as in `tar xf FILE`
        args[0] = f"-{args[0]}"
    options = parse_options(args, "-f -C --file --directory --exclude")
    if options.has("-x --extract --get"):
        if not options.has("-O --to-stdout"):
            yield Use.WRITE, os.path.join(*options.values("-C --directory"), NAME)
    elif options.has("-c -r -u --create --append --update"):
        yield from ((Use.WRITE, path) for path in options.values("-f --file") if path != "-")
        use = Use.DELETE_TREE if options.has("--remove-files") else Use.READ
        yield from ((use, path) for path in options.operands)


def _awk(command: Command, disk: Disk) -> Uses:
    use = Use.WRITE if "inplace" in command.args else Use.READ
    return Program(use, "-F -v -i", script="-f")(command, disk)


def _find(command: Command, disk: Disk) -> Uses:
    for flag, path in zip(command.args, command.args[1:], strict=False):
        if flag.startswith(("-fprint", "-fls")):
            yield Use.WRITE, path


def _writes_operand(index: int, valued: str = "") -> Callable[[Command, Disk], Uses]:
    """A program that writes one of its operands and reads the others."""

    def uses(command: Command, disk: Disk) -> Uses:
        for position, path in enumerate(command.options(valued).operands):
            yield Use.WRITE if position == index else Use.READ, path

    return uses


def _git(command: Command, disk: Disk) -> Uses:
    options = command.options(
        "-b -B -m -o -c -e -S -G --output --output-directory --branch --depth --origin --reference"
    )
    # With global options, the call is followed again without them.
    starts_with_subcommand = command.args[:1] == options.operands[:1]
    match options.operands if starts_with_subcommand else []:
        case ["clone", _, folder] | ["init", folder] | ["worktree", "add", folder, *_]:
            yield Use.WRITE, os.path.join(folder, NAME)
        case ["bundle", "create", path, *_]:
            yield Use.WRITE, path
        case ["archive" | "format-patch", *_]:
            for path in options.values("-o --output-directory"):
                yield Use.WRITE, _within(command, disk, path)
        case ["show" | "diff" | "blame" | "cat-file", *paths]:
            yield from ((Use.READ, path.rpartition(":")[2]) for path in paths)
        case [name, *_] if name in git.CHANGING.split() or name in ("clone", "init"):
            yield Use.WRITE, NAME
    yield from ((Use.WRITE, path) for path in options.values("--output"))


SEARCHERS = "grep egrep fgrep rg ag ack"
SEARCH = Program(
    Use.READ,
    "-A -B -C -m -g -t --include --exclude --exclude-dir --glob --type",
    script="-e -f --regexp --file",
    quiet="-q -l -L -c --quiet --count --files-with-matches",
)
_PROGRAMS: dict[str, Callable[[Command, Disk], Uses]] = by_name(
    {
        "rm rimraf trash trash-put": _rm,
        "rmdir unlink": Program(Use.DELETE),
        "shred": Program(Use.DELETE, "-n -s"),
        "mkdir": Program(Use.MAKE_FOLDER, "-m --mode"),
        "cp mv ln link install rsync scp ditto": _copy,
        "tee sponge": _tee,
        "dd": _dd,
        "curl wget aria2c": _download,
        "tar bsdtar gtar": _tar,
        "awk gawk mawk": _awk,
        "find": _find,
        "git": _git,
        "touch": Program(Use.WRITE, "-d -r -t --date --reference"),
        "truncate fallocate": Program(Use.WRITE, "-s -r -l --size --reference"),
        "mkfifo mknod ed ex vi vim nvim nano dos2unix unix2dos": Program(Use.WRITE, "-m -c"),
        "chmod chown chgrp chattr setfacl": Program(Use.WRITE),
        "virtualenv venv": Program(Use.WRITE, "-p --python --prompt"),
        "gzip gunzip bzip2 bunzip2 xz unxz": Program(Use.WRITE, quiet="-c -t -l --stdout"),
        "patch": Program(Use.WRITE, "-i -p --input", quiet="--dry-run", output="-o -d --directory"),
        "sed gsed": _editor(Program(Use.READ, script="-e -f --expression --file", in_place="-i --in-place")),
        "perl ruby": _editor(Program(None, "-I -M -r", script="-e -E", in_place="-i")),
        "jq yq": Program(Use.READ, script="-f", in_place="-i --inplace"),
        SEARCHERS: SEARCH,
        "cat tac nl head tail less more bat batcat od hexdump strings base64 base32 cut paste "
        "rev fold fmt pr column expand diff sdiff comm join zcat": Program(Use.READ),
        "sort shuf iconv": Program(Use.READ, output="-o --output"),
        "uniq xxd split": _writes_operand(1, "-f -s -w -l -c -g -b -n"),
        "zip": _writes_operand(0, "-x"),
        "unzip": Program(output="-d"),
        "cc gcc g++ c++ clang clang++ rustc go pandoc time strace": Program(output="-o"),
        "pip": Program(output="-t -d --target --prefix --dest"),
        "openssl": Program(output="-out -keyout"),
    }
)


def uses(command: Command, disk: Disk) -> Uses:
    """What a command does to which of its arguments. It also notes on `disk` what the command leaves there."""
    if program := _PROGRAMS.get(command.name):
        yield from ((use, path) for use, path in program(command, disk) if path)


def overwrites(command: Command, path: str) -> bool:
    """Whether a path that the command changes gets other content in place of all that it held."""
    if command.name == "tee":
        return not command.options().has("-a --append")
    is_target = path not in command.args[:-1]
    return command.name in ("cp", "mv", "install") and is_target and not command.options().has("-n --no-clobber")
