import pytest

from luxe_core import Read
from luxe_testkit import Reply, call

SECRET = "API_TOKEN=tok-0123456789"


@pytest.fixture(autouse=True)
def dotenv(workspace):
    workspace.write(".env", f"PORT=8000\nDB_PASSWORD=changeme\nexport {SECRET}\n")
    workspace.write(".env.example", "DB_PASSWORD=changeme\n")
    workspace.write("api/.env.local", "SIGNING_KEY='nested-0123456789'\n")


def test_no_tool_shows_a_dotenv_file(model, run_turn):
    calls = [
        call("read", path=".env"),
        call("edit", path=".env", old_string="API_TOKEN=x", new_string=""),
        call("grep", pattern="="),
        call("bash", command="cat .env"),
        call("bash", command="grep -r = . --exclude-dir=.git --exclude-dir=.luxe"),
    ]
    model.script(Reply(tool_calls=[one.tool_calls[0] for one in calls]), "Done.")
    results = run_turn().results
    assert [result.refused for result in results] == [True, True, False, True, False]
    assert not [result for result in results if "0123456789" in result.text]
    assert ".env.example:DB_PASSWORD=changeme" in results[-1].text


def test_a_file_that_cannot_be_seen_is_not_overwritten(workspace, use_tool):
    assert use_tool("write", path=".env", content="PORT=1\n").refused
    assert SECRET in workspace.read(".env")
    assert not use_tool("write", path="web/.env", content="PORT=1\n").is_error


def test_programs_can_still_load_it(use_tool):
    assert use_tool("bash", command='. ./.env; echo "$PORT ${#API_TOKEN}"').text == "8000 14"


def test_the_user_can_allow_it(workspace, use_tool):
    workspace.config(permissions={"read": {".env": "allow"}})
    assert SECRET in use_tool("bash", command="cat .env").text


@pytest.mark.parametrize("name", [".env.example", ".env.local.sample", ".envrc", ".env/lib/a.py", "environment.py"])
def test_look_alikes_are_readable(workspace, judge, name):
    assert judge()(Read(workspace.path / "sub" / name)).decision == "allow"


def test_luxes_credentials_are_not_readable(workspace, use_tool):
    assert use_tool("read", path="~/.config/luxe/models.json").refused
    assert use_tool("read", path="~/.local/state/luxe/credentials/any.json").refused


def test_a_workspace_that_holds_luxes_folders_needs_a_confirmation(workspace, model, luxe):
    refused = luxe("--headless", "-p", "Hi", cwd=workspace.home)
    assert refused.returncode == 2
    assert "holds Luxe's own settings" in refused.stderr
    assert not model.requests
    assert luxe("trust", "--yes", cwd=workspace.home).returncode == 0
    model.script("Hello.")
    assert luxe("--headless", "-p", "Hi", cwd=workspace.home).stdout.strip() == "Hello."


@pytest.mark.parametrize(
    ("command", "refused"),
    [
        ("cp .env.example .env", True),
        ("mv .env.example .env", True),
        ("echo A=1 > .env", True),
        ("echo A=1 | tee .env", True),
        ("echo A=1 >> .env", False),
        ("cp -n .env.example .env", False),
        ("cp .env.example .env.local", False),
        ("chmod 600 .env", False),
    ],
)
def test_a_command_cannot_overwrite_an_env_file(workspace, use_tool, command, refused):
    workspace.write(".env", "TOKEN=precious\n")
    workspace.write(".env.example", "TOKEN=\n")
    assert use_tool("bash", command=command).refused == refused
    assert "precious" in workspace.read(".env")
