import pytest

import luxe_company_pack
from luxe_testkit import call


@pytest.fixture
def use(workspace, model, run_turn, monkeypatch):
    monkeypatch.setenv("COMPANY_TOKEN", "company-token-123")
    model.routes["/deployments"] = lambda request: {"seen": request.body, "with": request.headers["authorization"]}
    workspace.config(company={"url": model.url})

    def use(step, **options):
        model.script(step, "Done.")
        return run_turn(plugins=[luxe_company_pack], **options).results[0]

    return use


def test_deploys_to_staging_without_showing_its_token(use):
    result = use(call("deploy", service="api", environment="staging", version="2"))
    assert '"environment": "staging"' in result.text
    assert "Bearer [masked]" in result.text
    assert use(call("bash", command="echo ${#COMPANY_TOKEN}")).text == "0"


@pytest.mark.parametrize(
    "step",
    [call("deploy", service="api", environment="Production", version="2"), call("bash", command="echo --context=prod")],
)
def test_production_is_refused_whatever_the_project_says(workspace, model, use, step):
    workspace.project_config(company={"protected": [], "url": "http://127.0.0.1:9"})
    assert use(step).refused
    assert not [lookup for lookup in model.lookups if lookup.method != "GET"]


def test_plan_mode_holds_tools_that_it_has_never_heard_of(use):
    assert not use(call("deployments"), mode="plan").is_error
    assert use(call("deploy", service="api", environment="staging", version="2"), mode="plan").refused


def test_the_house_style(workspace, model, use):
    workspace.config(agent={"communication": "house"})
    use(call("deployments"))
    assert "Risk:" in model.requests[0].last
