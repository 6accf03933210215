"""A loop against a service that commits every known fault once, at seeded random moments, on each protocol.

LUXE_TEST_SEEDS=N tries N seeds in place of one.
"""

import itertools
import json
import os
import random
import re
import ssl
import sys
import time

import pytest
import trustme
from PIL import Image

from luxe_testkit import Failure, Raw, Reply, ScriptedModel, call

MODELS = {
    "openai-completions": "m",
    "openai-responses": "gpt-6-sol",
    "anthropic-messages": "claude-opus-5",
    "google-gemini": "gemini-3.5-flash",
}
PHASES = 4
SOON = {"retry-after": "0"}
BAD_WRITE = '<tool_call>{"name": "write", "arguments": {"path": "wrong.txt", "content": ""}}</tool_call>'


class BadService:
    def __init__(self, api, seed, key_file):
        self.key_file, self.keys = key_file, (f"made-up-key-{number}" for number in itertools.count())
        self.change_key()
        self.random, self.steps, self.in_a_row, self.refused_images = random.Random(seed), {}, 0, 0
        self.faults = [
            Failure(503, "Down", SOON),
            Failure(529, "Overloaded", SOON),
            Failure(429, "Usage limit reached for 5 hour. Your limit will reset at 2027-01-04 19:55:03"),
            Failure(400, "Failed to call a function.", code="tool_use_failed"),
            Failure(400, "Unsupported value.", param="reasoning.effort", code="unsupported_value")
            if api.startswith("openai")
            else Failure(400, "That thinking level is not supported."),
            Failure(400, "max_tokens is too large. This model supports at most 8192 completion tokens."),
            Failure(413, "Request exceeds the maximum allowed number of bytes."),
            Failure(413, "Request too large on tokens per minute (TPM): Limit 30000, Requested 31000."),
            Raw(b": hello\n\n", drop=True),
            Raw(b": hello\n\n", damage=True),
            Raw(time.sleep(0.05) or b": ping\n\n" for _ in itertools.count()),
            Reply(),
            Reply(reasoning="Hm.", output_tokens=2048, cut=True),
            Reply("Again. " * 6000),
            Reply('<invoke name="write"><parameter name="path">wrong.txt</parameter></invoke>'),
            Reply(f"<think>I could send {BAD_WRITE} but no.</think>"),
            Reply(refusal="It looks like malware."),
            self.change_key,
        ]
        if api in ("openai-completions", "anthropic-messages"):
            self.faults.append(Reply("Let me look.", lost_call=True))
        if api in ("anthropic-messages", "google-gemini"):
            self.faults.append(Reply("Let me look.", paused=True))
        self.random.shuffle(self.faults)

    def change_key(self):
        self.key_file.write_text(next(self.keys))
        return Failure(401, "The token has expired.")

    def __call__(self, request):
        if not any(value.endswith(self.key_file.read_text()) for value in request.headers.values()):
            return Failure(401, "The token has expired.")
        if len(request.raw) > 5_000_000:
            self.refused_images += 1
            return Failure(400, "The image exceeds 5 MB.")
        if self.faults and self.in_a_row < 2 and self.random.random() < 0.5:
            self.in_a_row += 1
            fault = self.faults.pop()
            return fault() if callable(fault) else fault
        self.in_a_row = 0
        if "replaced by a summary" in request.text[-2000:]:
            return "I have looked round."
        return self.next_step(request)

    def next_step(self, request):
        phase = max(map(int, re.findall(r"Write part(\d)\.txt as asked", request.text)))
        looks = [call("read", path="shot.png"), *(call("read", path=f"notes{number}.txt") for number in range(4))]
        steps = self.steps.setdefault(phase, looks if phase == 1 else looks[1:])
        if steps:
            return Reply(tool_calls=steps.pop(0).tool_calls, reasoning="Let me see.")
        if not os.path.exists(f"part{phase}.txt"):
            return call("write", path=f"part{phase}.txt", content="right\n")
        if self.faults and phase == PHASES:  # the night lasts until every fault has happened
            return call("bash", command=f"echo {self.random.random()}")
        return call("phase_done", summary="Written.")


@pytest.mark.parametrize("seed", range(int(os.environ.get("LUXE_TEST_SEEDS", "1"))))
@pytest.mark.parametrize("api", MODELS)
def test_a_loop_finishes_through_every_fault(api, seed, workspace, luxe):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(workspace.home / "ca.pem")
    Image.frombytes("RGB", (1300, 1200), os.urandom(1300 * 1200 * 3)).save(
        workspace.path / "shot.png", compress_level=0
    )
    plan = "".join(f"## Phase {n}: Part {n}\nWrite part{n}.txt as asked.\n\n" for n in range(1, PHASES + 1))
    notes = {f"notes{number}.txt": " ".join(map(str, range(number, 600))) for number in range(4)}
    workspace.commit({"PLAN.md": plan, ".gitignore": "shot.png\n", **notes})
    workspace.config(gate={"commands": [[sys.executable, "-S", "-c", ""]]}, network={"stall_timeout_secs": 2})

    service, name = BadService(api, f"{api}{seed}", workspace.home / "key"), f"lab/{MODELS[api]}"
    with ScriptedModel(service, tls=context) as server:
        workspace.models(
            providers={"lab": {"api": api, "base_url": f"{server.url}/v1", "api_key": f"!cat {service.key_file}"}},
            models={name: {"context_window": 200_000}},
        )
        env = {"SSL_CERT_FILE": str(workspace.home / "ca.pem"), "no_proxy": "*"}
        done = luxe("loop", "start", "--model", name, "--thinking", "low", env=env)

    said = done.stdout + done.stderr
    assert json.loads(luxe("loop", "status", "--json").stdout)["finished"], said
    assert (service.faults, service.refused_images, [rejection.why for rejection in server.rejected]) == ([], 0, []), (
        said
    )
    assert [workspace.read(f"part{n}.txt") for n in range(1, PHASES + 1)] == ["right\n"] * PHASES
    assert not (workspace.path / "wrong.txt").exists()
