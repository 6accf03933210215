"""Walks a script's statements along every branch, keeping track of folders and variables."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

from attrs import evolve
from tree_sitter import Node

from luxe_guard.shell.commands import Streams, Trace, command_from
from luxe_guard.shell.marks import DOWNLOADED, NAME
from luxe_guard.shell.model import Command, Use
from luxe_guard.shell.pipelines import CHAINS, Stage, pipelines, split_redirection
from luxe_guard.shell.scopes import Ends, Scope, distinct
from luxe_guard.shell.syntax import EXPANDED_INPUT, LITERAL_INPUT, STRING_INPUT, UnreadableError, parse, text
from luxe_guard.shell.words import Words

_MAX_STEPS = 50_000
# Kinds of node in tree-sitter's grammar. The children of a simple command are its words.
_SIMPLE_COMMANDS = {"command", "declaration_command", "unset_command", "variable_assignments"}
_COMMANDS_WITHOUT_A_PROGRAM = {"variable_assignment", "file_redirect"}
_SEQUENCES = {"program", "compound_statement", "do_group", "else_clause", "case_item"}
# What a substitution among these commands' arguments reads goes into the environment, and is not shown.
_LOADERS = {"export", "env", "eval", "source", "."}
# As a program's name, one of these shows that the grammar lost its way.
_RESERVED = {"{", "}", "do", "done", "then", "elif", "else", "fi", "esac", "!"}
_FIRST_SUBSTITUTED_DESCRIPTOR = 63  # as in bash


class _OutputFile(NamedTuple):
    """A file that a command's standard output is redirected to."""

    path: str
    appends: bool


def trace(script: str, cwd: str) -> Trace:
    """All that a script may do. Raises `UnreadableError` for one that cannot be followed."""
    try:
        return _Walker().follow(parse(script.replace("\0", "")), Scope(cwd))
    except RecursionError:
        raise UnreadableError("it nests too deeply") from None


class _Walker:
    """Follows one script. Each method takes the state before a piece of syntax, and returns the states after it."""

    def __init__(self) -> None:
        self._trace = Trace(self._walk)
        self._functions: dict[str, Node] = {}
        self._uncalled_bodies: dict[Node, Scope] = {}
        self._output_readers: list[tuple[str, Node, Scope]] = []  # each `>(...)`, with the path that stands for it
        self._steps = 0

    def follow(self, root: Node, scope: Scope) -> Trace:
        self._walk(root, scope, Streams())
        while self._uncalled_bodies:  # something that cannot be seen may call them
            body, scope = self._uncalled_bodies.popitem()
            self._walk(body, scope.with_arguments(NAME, NAME, NAME), Streams())
        for path, node, scope in self._output_readers:  # only now is their input known
            self._sequence(node.named_children, [scope], Streams(self._trace.disk.texts[path]))
        return self._trace

    def _walk(self, node: Node, scope: Scope, streams: Streams) -> Ends:
        self._steps += 1
        if self._steps > _MAX_STEPS:
            raise UnreadableError("it has too many steps")
        children = node.named_children
        match node.type:
            case kind if kind in CHAINS:
                return self._chain(node, scope, streams)
            case kind if kind in _SIMPLE_COMMANDS or kind in _COMMANDS_WITHOUT_A_PROGRAM:
                return self._stage(Stage(node, []), scope, streams)
            case kind if kind in _SEQUENCES:
                return self._sequence(children, [scope], streams)
            case "subshell":
                self._sequence(children, [scope], streams)
            case "if_statement" | "elif_clause":
                return self._if(node, scope, streams)
            case "case_statement":
                ends_by_item = [self._walk(child, scope, streams).all for child in children]
                return Ends.either(*distinct(chain(*ends_by_item)))
            case "for_statement":
                return self._for(node, scope, streams)
            case "while_statement" | "c_style_for_statement":
                # A second round sees what the first one changed.
                once = self._sequence(children, [scope], streams).all
                twice = self._sequence(children, [later for later in once if later != scope], streams).all
                return Ends.either(*distinct([scope, *once, *twice]))
            case "function_definition":
                name, body, *redirections = children
                self._functions[text(name)] = body
                self._uncalled_bodies[body] = scope
                self._sequence(redirections, [scope], streams)
            case "comment":
                pass
            case _:  # a test, arithmetic or a pattern: only its substitutions run
                self._words(scope, streams).value(node)
        return Ends.either(scope)

    def _sequence(self, nodes: Iterable[Node], scopes: Sequence[Scope], streams: Streams) -> Ends:
        ends = Ends(scopes)
        for node in nodes:
            scopes = distinct(ends.all) or scopes  # what follows an `exit` is judged all the same
            ends = Ends.join([self._walk(node, scope, streams) for scope in scopes])
            is_in_background = node.next_sibling is not None and node.next_sibling.type == "&"
            if is_in_background:
                ends = Ends(scopes)
        return ends

    def _if(self, node: Node, scope: Scope, streams: Streams) -> Ends:
        clauses = [child for child in node.children if child.type in ("elif_clause", "else_clause")]
        then = next(child for child in node.children if child.type == "then")
        statements = [child for child in node.named_children if child not in clauses]
        condition = [child for child in statements if child.end_byte <= then.start_byte]
        body = [child for child in statements if child.start_byte >= then.end_byte]

        tested = self._sequence(condition, [scope], streams)
        ends = [self._sequence(body, tested.ok or [scope], streams)]
        ends += [self._sequence([clause], tested.failed or [scope], streams) for clause in clauses]
        if not any(clause.type == "else_clause" for clause in clauses):
            ends.append(Ends(tested.failed))
        return Ends.join(ends)

    def _for(self, node: Node, scope: Scope, streams: Streams) -> Ends:
        variable, *_, body = node.named_children
        listed = node.children_by_field_name("value")
        values = self._words(scope, streams).fields(listed) if listed else scope.get("@")
        scopes = [scope]
        for value in values or [NAME]:
            entered = [each.set(text(variable), value) for each in scopes]
            scopes = distinct(self._sequence([body], entered, streams).all) or scopes
        return Ends.either(*scopes)

    def _chain(self, node: Node, scope: Scope, streams: Streams) -> Ends:
        """Pipelines joined by `&&` and `||`."""
        ends = Ends([scope])
        for pipeline in pipelines(node):
            if pipeline.runs_on_failure:
                entering, skipping = ends.failed, Ends(ok=ends.ok)
            else:
                entering, skipping = ends.ok, Ends(failed=ends.failed)
            scopes = distinct(entering or ends.all) or [scope]  # one that seems out of reach is judged all the same
            ran = Ends.join([self._pipeline(pipeline.stages, each, streams) for each in scopes])
            if pipeline.is_negated:
                ran = Ends(ok=ran.failed, failed=ran.ok)
            ends = Ends.join([ran, skipping])
        return ends

    def _pipeline(self, stages: list[Stage], scope: Scope, streams: Streams) -> Ends:
        if len(stages) == 1:
            return self._stage(stages[0], scope, streams)
        piped = streams.stdin
        for stage in stages:
            own = Streams(piped, loading=streams.loading)
            self._stage(stage, scope, own)
            piped = "".join(own.stdout)
        streams.stdout.append(piped)
        return Ends.either(scope)  # each stage ran in a subshell

    def _stage(self, stage: Stage, scope: Scope, streams: Streams) -> Ends:
        """A statement with its redirections."""
        node = stage.statement
        parts = node.children if node.type in _SIMPLE_COMMANDS else [node]
        own = evolve(streams, stdout=[])
        words: list[Node] = []
        files: list[_OutputFile] = []
        for part in [*parts, *stage.redirections]:
            if part.type == "file_redirect":
                target, following_words = split_redirection(part)
                files += self._redirect(part, target, scope, own)
                words += following_words
            else:
                words.append(part)

        if node.type in _SIMPLE_COMMANDS or node.type in _COMMANDS_WITHOUT_A_PROGRAM:
            ends = self._command(words, scope, own)
        else:
            ends = self._walk(node, scope, own)

        texts = self._trace.disk.texts
        for file in files:
            kept = texts.get(file.path, "") if file.appends else ""
            texts[file.path] = kept + "".join(own.stdout)
        if node.type == "file_redirect":  # `$(< file)` gives the file
            streams.stdout += own.stdout or [own.stdin]
        elif not files:
            streams.stdout += own.stdout
        return ends

    def _redirect(self, node: Node, target: list[Node], scope: Scope, streams: Streams) -> list[_OutputFile]:
        """Set the input in `streams`, or return the files that get the output."""
        words, source = self._words(scope, streams), "".join(map(text, target))
        if source.startswith((LITERAL_INPUT, EXPANDED_INPUT)):
            body = bytes.fromhex(source[1:]).decode()
            streams.stdin = body if source.startswith(LITERAL_INPUT) else words.document(body)
            return []
        if source.startswith(STRING_INPUT):
            streams.stdin = words.value(*target)[1:] + "\n"
            return []

        operator = next(child.type for child in node.children if not child.is_named)
        is_standard_output = text(node.children[0]) in ("1", operator)
        appends = ">>" in operator
        expanded = command_from(words.fields(target), scope, {}, "")
        files = []
        for name in expanded.argv if expanded else ():
            names_a_descriptor = operator.endswith("&") and name.strip("-").isdigit()
            if operator == "<":
                self._read_input(name, scope, streams)
            elif not names_a_descriptor:
                self._trace.touch(Use.WRITE, scope.cwd, name, overwrites=not appends)
                if is_standard_output:
                    files.append(_OutputFile(self._trace.disk.locate(scope.cwd, name), appends))
        return files

    def _read_input(self, name: str, scope: Scope, streams: Streams) -> None:
        streams.stdin = DOWNLOADED if name.startswith("/dev/tcp/") else self._trace.disk.read(scope.cwd, name)
        if not streams.loading:
            self._trace.touch(Use.READ, scope.cwd, name)

    def _command(self, nodes: list[Node], scope: Scope, streams: Streams) -> Ends:
        """A simple command: assignments, then a program or a function with its arguments."""
        after_assignments = scope
        assigned_names, arguments = [], []
        for node in nodes:
            if node.type == "variable_assignment":
                name, after_assignments = self._assign(node, after_assignments, streams)
                assigned_names.append(name)
            elif node.type == "subshell":
                self._walk(node, scope, streams)
            elif node.type != "comment":
                arguments.append(node)
        first_word = text(arguments[0]) if arguments else ""
        if first_word in _RESERVED:
            raise UnreadableError(f"the shell syntax near `{first_word}` is not understood")

        # The grammar has a keyword for `export`, `local` and the like, whose assignments outlast the command.
        is_declaration = bool(arguments) and not arguments[0].is_named
        words = self._words(scope, evolve(streams, loading=streams.loading or first_word in _LOADERS))
        env = {name: " ".join(after_assignments.get(name)) for name in assigned_names}
        fields = words.fields(arguments)
        if is_declaration:
            fields += assigned_names
        command = command_from(fields, scope, env, streams.stdin)
        if command is None:
            return Ends.either(after_assignments)
        return self._run(command, env, after_assignments if is_declaration else words.scope, streams)

    def _run(self, command: Command, env: dict[str, str], scope: Scope, streams: Streams) -> Ends:
        if command.name == "alias":  # each is followed as a function
            for definition in command.args:
                name, _, value = definition.partition("=")
                self._walk(parse(f'{name}() {{ command {value} "$@"\n}}'), scope, streams)
        body = self._functions.get(command.argv[0])
        if body is None:
            return self._trace.run(command, scope, streams)
        self._uncalled_bodies.pop(body, None)
        # The definition may have been on a branch not taken, so the program counts too.
        self._trace.run(command, scope, Streams())
        ends = self._trace.nested(body, scope.export(env).with_arguments(*command.args), streams)
        return Ends.either(*(each.with_arguments(*scope.arguments) for each in ends.all))

    def _assign(self, node: Node, scope: Scope, streams: Streams) -> tuple[str, Scope]:
        """The variable's name, and the scope in which it is set."""
        target, operator, *value = node.children
        name, words = text(target).partition("[")[0], self._words(scope, streams)
        words.value(*target.named_children)  # an index may run a substitution
        sets_an_element = target.type == "subscript"
        kept = scope.get(name) if operator.type == "+=" or sets_an_element else ()
        if value and value[0].type == "array":
            return name, scope.set(name, *kept, *words.fields(value[0].named_children))
        if sets_an_element:
            return name, scope.set(name, *kept, words.value(*value))
        return name, scope.set(name, "".join(kept) + words.value(*value))

    def _words(self, scope: Scope, streams: Streams) -> Words:
        return Words(scope, lambda node, inner_scope: self._substitute(node, inner_scope, streams))

    def _substitute(self, node: Node, scope: Scope, streams: Streams) -> str:
        """What `$(...)`, `<(...)` or `>(...)` expands to."""
        own = Streams(streams.stdin, loading=streams.loading)
        reads_our_output = text(node).startswith(">(")
        if not reads_our_output:
            self._sequence(node.named_children, [scope], own)
        output = "".join(own.stdout)
        if node.type != "process_substitution":
            return output.rstrip("\n")
        texts = self._trace.disk.texts
        path = f"/dev/fd/{_FIRST_SUBSTITUTED_DESCRIPTOR + len(texts)}"
        texts[path] = output
        if reads_our_output:
            self._output_readers.append((path, node, scope))
        return path
