"""How quickly the app answers: `uv run python contrib/bench/app_latency.py [loop]`, for all cases or the loop's.

The real program runs in a 120x40 pseudo-terminal, on a scripted model. Each time runs from the launch, the key or
the token until the bytes that show it reach the terminal. Idle CPU is read from /proc, so it needs Linux.
"""

import json
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import count, takewhile
from pathlib import Path
from queue import Queue
from statistics import median, quantiles
from tempfile import TemporaryDirectory
from threading import Event, Thread

from luxe_testkit import Command, Raw, Reply, ScriptedModel, ToolCall, Workspace
from luxe_testkit.terminal import Terminal

SIZE, LAUNCHES, SAMPLES, IDLE_SECS = (120, 40), 7, 100, 10
CARDS, PHASES, TOKENS_A_SECOND = 2000, 100, 50
FILLER = "Some **words** about `code`, as a reply has them.\n\n```python\nprint('hello')\n```"


def milliseconds(terminal: Terminal, act: Callable[[], object], shown: str, since: float | None = None) -> float:
    seen, started = len(terminal.output), since or time.perf_counter()
    act()
    # Until the app has the screen, the terminal itself echoes keys.
    while shown.encode() not in (terminal.output.partition(b"\x1b[?1049h")[2] if since else terminal.output[seen:]):
        assert terminal.receive(60), f"{shown} never showed"
    elapsed = (time.perf_counter() - started) * 1000
    while terminal.receive(0.04) and time.perf_counter() - started < 0.2:
        pass
    return elapsed


def start(command: Command, shown: str, *arguments: str) -> float:
    """A key is typed at the moment of launch."""
    launched = time.perf_counter()
    with Terminal(command, *arguments, size=SIZE) as terminal:
        return milliseconds(terminal, lambda: terminal.type("§"), shown, launched)


def keys(terminal: Terminal) -> list[float]:
    letters = [chr(0x410 + number % 64) for number in range(SAMPLES)]
    times = []
    for number, letter in enumerate(letters, start=1):
        times.append(milliseconds(terminal, partial(terminal.type, letter), letter))
        if number % 50 == 0:  # before a letter comes round again
            terminal.type("\x15")
            terminal.settle(0.2)
    return times


def stream(pieces: Queue[str]) -> Iterator[bytes]:
    """A reply of these pieces, until an empty one."""
    while True:
        choice = {"delta": {"content": (piece := pieces.get())}, "finish_reason": None if piece else "stop"}
        yield f"data: {json.dumps({'choices': [choice]})}\n\n".encode()
        if not piece:
            return


def word(stem: str, number: int) -> str:
    return f"{stem}{number}." + ("\n\n" if number % 25 == 24 else " ")


def time_words(terminal: Terminal, pieces: Queue[str]) -> list[float]:
    words = [word("word", number) for number in range(SAMPLES)]
    return [milliseconds(terminal, partial(pieces.put, one), one.strip()) for one in words]


def tokens(terminal: Terminal, model: ScriptedModel) -> list[float]:
    pieces: Queue[str] = Queue()
    model.script(Raw(stream(pieces)))
    pieces.put("Begun. ")
    milliseconds(terminal, lambda: terminal.type("Go\r"), "Begun.")
    times = time_words(terminal, pieces)
    pieces.put("")
    return times


@contextmanager
def chatter(replies: Sequence[Queue[str]], stem: str) -> Iterator[None]:
    """Meanwhile, each of these replies streams at a fast model's pace."""
    enough = Event()

    def talk() -> None:
        for number in takewhile(lambda _: not enough.wait(1 / TOKENS_A_SECOND), count()):
            for pieces in replies:
                pieces.put(word(stem, number))

    talker = Thread(target=talk)
    talker.start()
    try:
        yield
    finally:
        enough.set()
        talker.join()


def print_search(terminal: Terminal) -> None:
    """Only the first time counts, since that imports and indexes."""
    terminal.settle(1)
    opening = milliseconds(terminal, partial(terminal.type, "\x06"), "Type to search")
    terminal.settle(0.3)
    first_letter = milliseconds(terminal, partial(terminal.type, "o"), " of ")
    terminal.type("\x1b")
    print(f"  search    {opening:.1f} ms to open, {first_letter:.1f} ms for its first letter")


def print_times(name: str, times: Sequence[float]) -> None:
    print(f"  {name:<9} {median(times):.1f} ms, 95th percentile {quantiles(times, n=20)[-1]:.1f} ms")


def report_on_a_loop(command: Command, model: ScriptedModel) -> None:
    """The run has a process of its own, so a token passes through that on its way to the app."""
    print(f"A loop of {PHASES} phases, of which four stream {TOKENS_A_SECOND} tokens a second each")
    workspace, replies = command.workspace, [Queue[str]() for _ in range(4)]
    plan = "".join(
        f"## Phase {n}: Part {n}\n{'After: none' if n <= 4 else ''}\nBuild it.\n\n" for n in range(1, PHASES + 1)
    )
    workspace.git("init", "--quiet")
    workspace.git("config", "user.name", "Bench")
    workspace.git("config", "user.email", "bench@example.com")
    workspace.commit({"PLAN.md": plan})
    model.script(*(Raw(stream(pieces)) for pieces in replies))
    for number, pieces in enumerate(replies):
        pieces.put(f"Begun{number}. ")
    assert command("loop", "start", "--jobs", "4", "--detach").returncode == 0
    try:
        with Terminal(command, size=SIZE) as terminal:
            terminal.wait(lambda: terminal.text.count("Part") > 12)
            terminal.settle(3)
            with chatter(replies, "one"):
                print_times("key", keys(terminal))
            with chatter(replies[1:], "two"):
                print_times("token", time_words(terminal, replies[0]))
            print(f"  idle      {idle_cpu(terminal):.2%} of a core")
    finally:
        command("loop", "stop")
        for pieces in replies:
            pieces.put("")


def idle_cpu(terminal: Terminal) -> float:
    def used() -> float:
        threads = Path(f"/proc/{terminal.process.pid}/task").glob("*/schedstat")
        return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9

    terminal.settle(2)
    before = used()
    terminal.settle(IDLE_SECS)
    return (used() - before) / IDLE_SECS


def fill_a_session(command: Command, model: ScriptedModel) -> None:
    """Each round leaves ten cards: a reply and nine reads."""
    command.workspace.write("numbers.txt", "".join(f"{number}\n" for number in range(CARDS)))
    for first in range(1, CARDS, 10):
        reads = [ToolCall("read", {"path": "numbers.txt", "offset": first + n, "limit": 2}) for n in range(9)]
        model.script(Reply(FILLER, reads))
    model.script("Done.")
    assert command("--headless", "-p", "Read").returncode == 0


def report(title: str, command: Command, model: ScriptedModel, *arguments: str) -> None:
    print(title)
    for name, shown in (("outline", "╭─"), ("first key", "§")):
        launches = (start(command, shown, *arguments) for _ in range(LAUNCHES))
        print(f"  {name:<9} {median(launches):.0f} ms after the launch")
    with Terminal(command, *arguments, size=SIZE) as terminal:
        terminal.wait("Type here")
        terminal.settle(1)
        print_times("key", keys(terminal))
        print_times("token", tokens(terminal, model))
        print_search(terminal)
        print(f"  idle      {idle_cpu(terminal):.2%} of a core")


def main() -> None:
    with TemporaryDirectory() as folder, ScriptedModel(strict=False, keep_bodies=False) as model:
        workspace = Workspace(Path(folder, "project"), Path(folder))
        workspace.path.mkdir()
        workspace.models(
            default_model="bench/m",
            providers={"bench": {"base_url": f"{model.url}/v1"}},
            models={"bench/m": {"context_window": 1_000_000}},
        )
        os.environ.clear()
        os.environ.update(HOME=folder, PATH=os.defpath, LANG="C.UTF-8")
        command = Command(workspace)
        if sys.argv[1:] != ["loop"]:
            report("No history", command, model)
            fill_a_session(command, model)
            report(f"{CARDS:,} cards", command, model, "--continue")
        report_on_a_loop(command, model)


if __name__ == "__main__":
    main()
