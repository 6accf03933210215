import json
import sys
from datetime import UTC, datetime

import genai_prices
import pytest
from genai_prices.data import providers

from luxe_catalog.prices import look_up
from luxe_catalog.services import DOMAINS, service_at, service_of
from luxe_core import App, Endpoint, Model, Spent, Usage
from luxe_testkit import Reply

SONNET = "anthropic/claude-sonnet-4-5"


@pytest.fixture
def proxy(workspace, model):
    """The scripted model stands behind the names of hosted services."""
    address = {"base_url": f"{model.url}/v1", "api_key": "x"}
    workspace.models(providers=dict.fromkeys(("anthropic", "openrouter", "lab"), address))


def test_cache_reads_and_writes_have_their_own_prices(model, proxy, run_turn):
    model.script(
        Reply("Hi.", input_tokens=60_000, cache_read_tokens=40_000, cache_write_tokens=10_000, output_tokens=1000)
    )
    turn = run_turn("Hi", "/cost", model=SONNET)
    assert turn.of(Spent)[0].cost == pytest.approx(0.03 + 0.012 + 0.0375 + 0.015)
    heading, row, context = turn.end.text.splitlines()
    assert "cache read  cache write" in heading
    assert row.split() == [SONNET, "1", "10,000", "40,000", "10,000", "1,000", "$0.0945"]
    assert "of 200,000." in context


def test_every_tiered_price_agrees_with_the_library():
    compared = 0
    for provider in providers:
        for entry in provider.models if provider.id in DOMAINS.values() else ():
            if not hasattr(entry.get_prices(datetime.now(UTC)).input_mtok, "tiers") or not entry.is_match(entry.id):
                continue
            price = look_up(Model("p", entry.id, Endpoint()), provider.id).cost
            for start in [tier.above for tier in price.tiers] if price else ():
                for prompt in (start, start + 1):
                    usage = genai_prices.Usage(input_tokens=prompt, cache_read_tokens=900, output_tokens=50)
                    theirs = genai_prices.calc_price(usage, entry.id, provider_id=provider.id).total_price
                    assert price.of(Usage(prompt - 900, 50, 900)) == pytest.approx(float(theirs)), entry.id
                    compared += 1
    assert compared > 20


async def test_each_known_service_is_one_that_the_library_has(workspace):
    assert set(DOMAINS.values()) <= {provider.id for provider in providers}
    async with App() as app:
        for name, endpoint in app.models.endpoints.items():
            if endpoint.api_key and name != "qwen":  # the library has no prices for Alibaba
                assert service_of(Model(name, "m", Endpoint())), name
                assert service_at(endpoint.base_url) or not endpoint.base_url, name
    assert service_at("https://api.openai.com.example.invalid/v1") is None


def test_a_record_is_cached_with_its_tiers_and_a_damaged_cache_is_replaced(workspace, model, proxy, luxe):
    workspace.models(models={SONNET: {"context_window": 1_000_000}})
    model.reply = Reply("Hi.", input_tokens=300_000, output_tokens=1000)

    def run():
        done = luxe("--headless", "--format", "json", "--model", SONNET, "-p", "Hi", env={"PYTHONVERBOSE": "1"})
        return json.loads(done.stdout.splitlines()[-1])["usage"]["cost"], "genai_prices.data" in done.stderr

    assert (run(), run()) == ((pytest.approx(1.8225), True), (pytest.approx(1.8225), False))
    (workspace.home / ".cache/luxe/catalog.json").write_text('{"stamp": ')
    assert run() == (pytest.approx(1.8225), True)


@pytest.mark.parametrize(
    ("name", "entry", "cost"),
    [
        ("lab/gpt-4o", {"context_window": 9000}, None),
        (SONNET, {"context_window": 9000, "cost": {"input": 1, "output": 0}}, 0.002),
    ],
)
def test_what_models_json_settles_costs_no_import_or_listing(
    workspace, model, proxy, run_turn, monkeypatch, name, entry, cost
):
    monkeypatch.setitem(sys.modules, "genai_prices.data_snapshot", None)
    workspace.models(models={name: entry})
    model.script(Reply("Hi.", input_tokens=2000))
    assert run_turn(model=name).of(Spent)[0].cost == cost
    assert "/v1/models" not in [request.path for request in model.lookups]


async def test_a_service_on_https_whose_window_is_given_is_asked_nothing(workspace, model):
    workspace.models(providers={"lab": {"base_url": f"https://127.0.0.1:{model.port}/v1"}})
    workspace.models(models={"lab/m": {"context_window": 9000}})
    async with App() as app:
        app.http.json = None  # any lookup would raise
        session = await app.open_session(model="lab/m")
        assert not (await session.selection.prepare()).is_local


def test_a_model_newer_than_the_data_takes_its_providers_word(model, proxy, run_turn):
    entry = {"id": "acme/next", "context_length": 77_000, "pricing": {"prompt": "0.000002", "completion": "0.00001"}}
    model.routes["/v1/models"] = {"data": [entry]}
    model.reply = Reply("Hi.", input_tokens=2000, output_tokens=100)
    for _ in range(2):
        turn = run_turn(model="openrouter/acme/next")
        assert (turn.session.model.window, turn.of(Spent)[0].cost) == (77_000, pytest.approx(0.005))
    assert [request.path for request in model.lookups].count("/v1/models") == 1


def test_unknowns_are_shown_as_unknown(model, proxy, run_turn):
    model.reply = Reply("Hi.", input_tokens=2000, output_tokens=0)
    first = run_turn("Hi", model=SONNET)
    text = run_turn("Hi", "/cost", model="anthropic/claude-next-99", resume=first.session.id).end.text
    *_, unknown, total, context = text.splitlines()
    assert unknown.endswith(" unknown")
    assert total.endswith("$0.0060 + unknown")
    assert "128,000, assumed" in context


def test_a_local_server_under_a_hosted_name_is_not_priced(model, proxy, run_turn):
    model.routes["/props"] = {"default_generation_settings": {"n_ctx": 16_384}}
    model.script("Hi.")
    turn = run_turn(model=SONNET)
    assert (turn.session.model.window, turn.of(Spent)[0].cost) == (16_384, None)
