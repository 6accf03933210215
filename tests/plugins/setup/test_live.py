import base64
import io
import re

import pytest
from PIL import Image

from luxe_testkit import Failure, PromptCache, Reply, ToolCall

THOUGHT = Reply(tool_calls=[ToolCall("stamp", {"number": 129})], reasoning="Hm.")


def repeat_result(request):
    return request.results[-1]


def name_colour(request):
    data = re.search(rb"iVBOR[\w+/=]+", request.raw)[0]
    red, green, blue = Image.open(io.BytesIO(base64.b64decode(data))).getpixel((5, 5))
    return "Blue." if blue else "Yellow." if red and green else "Red." if red else "Green."


@pytest.fixture
def live(model, luxe):
    def live():
        env = {"ANTHROPIC_API_KEY": "made-up-key", "ANTHROPIC_BASE_URL": model.url}
        return luxe("doctor", "--live", "--model", "anthropic/claude-opus-5", env=env)

    return live


def test_a_sound_service_passes_for_less_than_the_estimate(model, live, luxe):
    model.cache = PromptCache()
    model.script(THOUGHT, repeat_result, name_colour)
    done = live()
    assert done.returncode == 0, done.stdout
    estimate, spent = map(float, re.findall(r"\$([\d.]*\d)", done.stdout))
    assert (done.stdout.startswith("This sends about 3 requests"), spent < estimate) == (True, True)
    for check in ("tool round", "thinking replay", "image", "cache hit", "sandbox"):
        assert f"ok   {check}:" in done.stdout
    assert luxe("--headless", "--continue", "-p", "Hi").returncode == 2  # it left no session to continue


def test_each_fault_is_reported_without_the_key(model, live):
    model.script(THOUGHT, Failure(400, "Invalid `signature` in `thinking` block"), repeat_result, "made-up-key")
    done = live()
    assert re.findall(r"FAIL ([\w ]+):", done.stdout) == ["thinking replay", "image", "cache hit"]
    assert (done.returncode, "made-up-key" in done.stdout) == (1, False)


def test_the_sandbox_is_tried_even_if_the_model_cannot_be(model, live):
    model.script(Failure(401, "Wrong key"))
    done = live()
    assert "FAIL tool round: anthropic/claude-opus-5: the key was refused" in done.stdout
    assert "ok   sandbox" in done.stdout
