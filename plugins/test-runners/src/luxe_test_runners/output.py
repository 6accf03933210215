"""Reads what each runner prints into counts and failures."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from luxe_core import parse_json
from luxe_core.runners import Failure, Report

MESSAGE_LINES = 8
MESSAGE_CHARACTERS = 600
_PYTHON_FRAME = r'File "(.+?)", line (\d+)'
_STACK_FRAME = r"(?m)(?:\(|at )(?:file://)?([^(\n]+?):(\d+):\d+\)?$"
FOREIGN = re.compile(r"site-packages|node_modules|/lib/python|^/rustc/|^node:|^<")


def pytest(output: str) -> Report | None:
    summaries = re.findall(r"(?m)^=* ?((?:\d+ [a-z ]+, )*\d+ [a-z ]+|no tests ran) in [\d.]+s\b", output)
    counts = _counts(", ".join(summaries))
    if not summaries:  # -qq leaves only the progress marks.
        marks = Counter("".join(re.findall(r"(?m)^([.FEsxX]+) +\[ *\d+%\]$", output)))
        if not marks and " short test summary info " not in output:
            return None
        counts.update(passed=marks["."] + marks["X"], failed=marks["F"], skipped=marks["s"])
    traces = {title[1]: body for title, body in sections(r"^_+ (\S.*?) _+$", output, r"^=+ ")}
    listed = re.findall(
        r"(?m)^(?:FAILED|ERROR|SUBFAILED(\S.*?[])])) (\S+\.py)(?:::([^\s[]+(?:\[.*?\])?))?"
        r"(?: - (.*))?$",
        output,
    )
    failures = []
    for row, file, test, message in listed:
        title = f"{test.replace('::', '.', test.partition('[')[0].count('::'))} {row}".strip()
        titles = (title, f"ERROR at setup of {title}", f"ERROR collecting {file}")
        trace = next((traces[each] for each in titles if each in traces), "")
        failures.append(pytest_failure(test, file, trace, message))
    if not listed:  # The -r option can leave the list out.
        failures = [pytest_failure(title.replace(".", "::", 1), "", trace, "") for title, trace in traces.items()]
    subtests = sum(bool(row) for row, *_ in listed) if summaries else 0
    return Report(
        counts["passed"] + counts["xpassed"],
        counts["failed"] - subtests,
        counts["skipped"] + counts["xfailed"],
        tuple(failures),
        complete=not re.search(r"(?m)^!+ (Interrupted|stopping after)", output),
    )


def pytest_failure(test: str, file: str, trace: str, summary: str) -> Failure:
    places = re.findall(r"(?m)^(\S+\.py):(\d+):", trace)
    detail = "\n".join(re.findall(r"(?m)^E {3}(.*)", trace))
    return Failure(test, file, _own(reversed(places)), brief(detail or summary))


def unittest(output: str) -> Report | None:
    runs = re.findall(r"(?m)^Ran (\d+) tests? in [\d.]+s\n\n(.*)", output)
    if not runs:
        return None
    skips = re.findall(r"(?:skipped|expected failures)=(\d+)", "".join(end for _, end in runs))
    skipped = sum(map(int, skips))
    failures, failed, unloaded = [], set(), 0
    for title, body in sections(r"^(?:FAIL|ERROR): (\S+) \((\S+?)\).*$", output, r"^(=+$|Ran )"):
        name, owner = title[1], title[2].removesuffix(f".{title[1]}").rpartition(".")[2]
        places = re.findall(_PYTHON_FRAME, body)
        detail = re.split(r"(?m)^  +(?:File .*\n)(?:    .*\n)*", body)[-1].partition("\n-----")[0]
        test, file = f"{owner}::{name}", ""
        if "_FailedTest" in title[2]:
            test, file, unloaded = "", name.replace(".", "/") + ".py", unloaded + 1
        elif name in ("setUpClass", "tearDownClass"):
            test = owner
        else:
            failed.add(title[2])
        failures.append(Failure(test, file, _own(reversed(places)), brief(detail)))
    passed = max(0, sum(int(ran) for ran, _ in runs) - skipped - len(failed) - unloaded)
    return Report(passed, len(failed), skipped, tuple(failures))


def jest(output: str) -> Report | None:
    totals = re.findall(r"(?m)^Tests: +(.*\d+ total)$", output)
    if not totals and not re.search(r"(?m)^No tests found, exiting|^No tests found in", output):
        return None
    failures = {}
    for suite, text in sections(r"^ ?FAIL +(?:\S+ +)??(?:\./)?(\S+\.\w+)(?: \(.*\))?$", output):
        for title, body in sections(r"^  ● (?!Console$)(.+)$", text, r"^ ?(PASS|Test Suites:) "):
            test = "" if title[1] == "Test suite failed to run" else title[1].replace(" › ", "::")
            places = re.findall(r"(?m)^ +at (?:.*\()?(\S+?):(\d+):\d+\)?$", body)
            detail = re.split(r"(?m)^ +(?:>? *\d+ \||at )", body)[0]
            failures[suite[1], test] = Failure(test, suite[1], _own(places), brief(detail))
    return _javascript_report(totals, failures.values())


def vitest(output: str) -> Report | None:
    totals = re.findall(r"(?m)^ +Tests {2}(.*\(\d+\)|no tests)$", output)
    if not totals and "No test files found" not in output:
        return None
    failures = []
    heading = r"^ FAIL +(?:\S+ +)??(\S+\.\w+)(?: \[ .* \]| > (.*))$"
    for title, body in sections(heading, output, "^⎯"):
        places = re.findall(r"(?m)^ ❯ (?:.* )?(\S+?):(\d+):\d+$", body)
        test, detail = (title[2] or "").replace(" > ", "::"), body.partition("\n ❯ ")[0]
        failures.append(Failure(test, title[1], _own(places), brief(detail)))
    return _javascript_report(totals, failures)


def _javascript_report(totals: list[str], failures: Iterable[Failure]) -> Report:
    counts = _counts(", ".join(totals))
    skipped = counts["skipped"] + counts["todo"]
    return Report(counts["passed"], counts["failed"], skipped, tuple(failures))


def npm(output: str) -> Report | None:
    """Mocha's summary, or that of TAP or Node's own runner."""
    if totals := re.findall(r"(?m)^  (\d+ (?:passing|pending|failing))(?: \(\w+\))?$", output):
        counts = _counts(", ".join(totals))
        return Report(counts["passing"], counts["failing"], counts["pending"], (*_mocha_failures(output),))
    if not re.search(r"(?m)^[#ℹ] tests +\d+\n(.*\n)?[#ℹ] pass +\d+$", output):
        return None
    totals = re.findall(r"(?m)^[#ℹ] (pass|fail|skipped|todo) +(\d+)$", output)
    counts = _counts(", ".join(f"{number} {word}" for word, number in totals))
    failures = list(_tap_failures(output))
    for title, body in sections(r"^test at (\S+?):\d+:\d+\n✖ (.*) \(.*\)$", output):
        failures.append(_stack_failure(title[2], body))
    return Report(counts["pass"], counts["fail"], counts["skipped"] + counts["todo"], tuple(failures))


def _mocha_failures(output: str) -> Iterator[Failure]:
    for title, body in sections(r"^  \d+\) ((?:.+\n)*?.*):$", output.partition(" failing\n")[2]):
        yield _stack_failure("::".join(line.strip() for line in title[1].split("\n")), body)


def _tap_failures(output: str) -> Iterator[Failure]:
    """A comment names the test, and what follows it are that test's results."""
    for title, text in sections(r"^ *# (?:Subtest: )?(.*)$", output):
        for _, body in sections(r"^ *not ok \d+(?!.*# TODO).*$", text, r"^ *(\.\.\.$|ok \d)"):
            if "subtestsFailed" not in body:
                detail = re.sub(r"(?m)^ *(---|(duration_ms|location|failureType|type|at): .*)$| \|-$", "", body)
                yield _stack_failure(title[1], detail)


def _stack_failure(test: str, body: str) -> Failure:
    places = re.findall(_STACK_FRAME, body)
    return Failure(test, "", _own(places), brief(re.split(r"(?m)^ +(?:at |stack:)", body)[0]))


def cargo(output: str) -> Report | None:
    # nextest quotes each failed test's own "test result" line, indented.
    totals = re.findall(r"(?m)^ +Summary \[.*\] [\d/]+ tests? run: (.*)$", output)
    totals += re.findall(r"(?m)^test result: \w+\. (.*)$", output)
    unbuilt = re.search(r"(?m)^error: could not compile .*\btest\b", output)
    if not totals and not unbuilt:
        return None
    names = re.findall(r"(?m)^ *---- (.+) stdout ----$|^ *test (.+) \.\.\. FAILED$", output)
    panics = {
        title[1]: (title[2], brief(body))
        for title, body in sections(
            r"^ *thread '(.+)' (?:\(\d+\) )?panicked at (\S+?:\d+):\d+:$",
            output,
            r"^ *(stack backtrace:|note: |failures:|---- |$)",
        )
    }
    failures = [
        Failure(name, "", *panics.get(name, ("", "")))
        for name in dict.fromkeys("".join(pair).removesuffix(" - should panic") for pair in names)
    ]
    for message, file, line in re.findall(r"(?m)^(error\b.*)\n +--> (\S+?):(\d+):", output):
        failures.append(Failure("", file, f"{file}:{line}", message))
    counts = _counts(", ".join(totals))
    stopped = unbuilt or re.search(r"to rerun pass .*\s*\Z|tests? w(as|ere) not run", output)
    return Report(
        counts["passed"],
        counts["failed"],
        counts["ignored"] + counts["skipped"],
        tuple(failures),
        complete=not stopped,
    )


def go_text(output: str) -> str:
    """The text that `go test -json` wraps, with each package's together. Other output is returned as it is."""
    if '"Action":"output"' not in output:
        return output
    texts: dict[str, list[str]] = {}
    for event in map(parse_json, output.splitlines()):
        if isinstance(event, dict) and "Output" in event:
            texts.setdefault(event.get("Package", ""), []).append(event["Output"])
    return "".join(text for package in texts.values() for text in package)


def go(output: str) -> Report | None:
    output = go_text(output)
    packages = re.findall(r"(?m)^(ok|FAIL|\?) *\t(.*)$", output)
    if not packages:
        return None
    results = re.findall(r"(?m)^ *--- (PASS|FAIL|SKIP): (\S+) \(", output)
    parents = {name.rpartition("/")[0] for _, name in results}
    leaves = [(state, name) for state, name in results if name not in parents]
    logs: dict[str, str] = {}
    heading = r"^ *(?:--- \w+:|=== (?:RUN|CONT|NAME)) +(\S+).*$"
    for title, body in sections(heading, output, r"^(FAIL|ok|PASS)\b"):
        logs[title[1]] = logs.get(title[1], "") + body
    failed = [name for state, name in leaves if state == "FAIL"]
    failures = []
    for name in failed:
        log = logs.get(name, "")
        place = _own(re.findall(r"(\S+_test\.go):(\d+)", log))
        detail = re.sub(r"(?m)^ *\S+\.go:\d+: ", "", log.partition("\ngoroutine ")[0])
        failures.append(Failure(name.replace("/", "::"), "", place, brief(detail)))
    for file, line, message in re.findall(r"(?m)^(?:\./)?(\S+\.go):(\d+):\d+: (.*)$", output):
        failures.append(Failure("", file, f"{file}:{line}", message))
    states = Counter(state for state, _ in leaves)
    # Without -v, go names only the tests that fail.
    counted = "=== RUN" in output or all("[no test" in rest for _, rest in packages)
    return Report(
        states["PASS"] if counted else None,
        len(failed),
        states["SKIP"],
        tuple(failures),
        complete=not re.search(r"(?m)^panic: |\[(build|setup) failed\]$", output),
    )


def _counts(summary: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for number, word in re.findall(r"(\d+) (\w+)", summary):
        counts[word] += int(number)
    return counts


def sections(heading: str, text: str, end: str = r"\Z") -> Iterator[tuple[re.Match[str], str]]:
    """Each heading with the text under it, up to the next heading or to `end`."""
    titles = list(re.finditer(heading, text, re.MULTILINE))
    for title, following in zip(titles, [*titles[1:], None], strict=False):
        body = text[title.end() + 1 : following.start() if following else None]
        yield title, re.split(end, body, maxsplit=1, flags=re.MULTILINE)[0]


def _own(places: Iterable[tuple[str, str]]) -> str:
    """The first place that is in the project and not in a library."""
    return next((f"{file}:{line}" for file, line in places if not FOREIGN.search(file)), "")


def place_in_project(trace: str) -> str:
    """The innermost `path:line` of a Python traceback or a JavaScript stack that is not in a library."""
    return _own(reversed(re.findall(_PYTHON_FRAME, trace))) or _own(re.findall(_STACK_FRAME, trace))


def brief(message: str) -> str:
    lines = [line.strip() for line in message.split("\n") if line.strip()]
    return "\n".join(lines[:MESSAGE_LINES])[:MESSAGE_CHARACTERS]
