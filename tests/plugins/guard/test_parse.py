"""The parse against bash itself, on harmless scripts that only record their arguments."""

import random
import shlex
import subprocess

from luxe_guard.shell.walk import trace

WORDS = [
    *("a", "-f", '"a b"', "'x y'", "$V", '"$V"', "${V}x", "$V$U/$U.x", "a\\ b", "\\ c", "x{1,2}", '"\\$V"', '""'),
    *("$'a\\x41'", "a=b", "$(echo q r)", '"$(echo "q r")"', "`echo z`", "-", "--", "a#b", "@{1}", "~/a", '"a\'b"'),
    *("2>/dev/null", "2>&1", "</dev/null", "<<<w", "${N:-d e}", '"${V%w}"', "==", "=~", '"${A[@]}"', "!", "{}"),
    *("é", "\\;", '"$U/"*.zz', "x\\\ny", "]", "[", "do"),
    *("s/l1$/ONE/", "a$", "$.x", "$,$V", "^$%", '"a$/b"', "a$:b$=c", "$\\/"),
]
FORMS = [
    *("{}; true", "false || {}", "true | {} | cat && true", "( {} )", 'echo "x $( {} ) y"', "x=$( {} )", "time {}"),
    *("if {}; then :; fi", "for i in 1; do {}; done", "case a in a) {} ;; esac", "f() {{ {}; }}; f", "! {}"),
    *("cat <<E >/dev/null && {}\nx\nE\n:", "cat <<Z\n $( {} )\nZ\n:", '[ -n "$( {} )" ]', "a=1 b=2 # c\n{}"),
    *("bash -c {q}", "eval {q}", "bash <<'H'\n{}\nH\n:"),
]


def test_a_program_gets_the_arguments_that_the_parse_said_it_would(workspace):
    record = workspace.write("record", '#!/bin/sh\nprintf "%s|" "$@" >> log; echo >> log\n')
    record.chmod(0o755)
    rng = random.Random(4)
    for _ in range(200):
        command = " ".join(["./record first", *rng.choices(WORDS, k=3)])
        script = "export V='v w' U=u; A=(m n); " + rng.choice(FORMS).format(command, q=shlex.quote(command))
        workspace.write("log", "")
        subprocess.run(["bash", "-c", script], capture_output=True, stdin=subprocess.DEVNULL)
        traced = trace(script, str(workspace.path)).commands
        foreseen = {"|".join(one.args) + "|\n" for one in traced if one.name == "record"}
        assert foreseen == {workspace.read("log")}, script
