"""Every secret here is made up."""

import json
import sys

import pytest

from luxe_core import TextDelta, ToolOutput, unstructure
from luxe_guard.secret_values import secrets_of_text, secrets_of_variable
from luxe_testkit import Reply, call

SECRET = "q7Zk29XmB4vLp81Rt5Ws03Yd"
OTHER = "h3Nf61GcJ8uDe42Ka9Tx75Mb"
COMPOSE = f"db:\n  password: {SECRET}\ncache:\n  password: {OTHER}\nport: 1\n"
SEEN = COMPOSE.replace(SECRET, "[masked]").replace(OTHER, "[masked]")


def pieces_in(text, secret=SECRET, size=5):
    return [secret[at : at + size] for at in range(len(secret) - size + 1) if secret[at : at + size] in text]


def python(code):
    return f'{sys.executable} -S -c "{code}"'


@pytest.fixture
def token(monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", SECRET)
    monkeypatch.setenv("CACHE_PASSWORD", OTHER)


def test_programs_keep_a_token_and_nothing_sent_stored_or_printed_has_it(workspace, model, luxe, token):
    workspace.write("AGENTS.md", f"Use {SECRET}.")
    model.script(call("bash", command="env; echo length ${#GITHUB_TOKEN}"), "Done.")
    done = luxe("--headless", "--format", "json", "-p", f"My token is {SECRET}")
    assert "GITHUB_TOKEN=[masked]" in model.requests[-1].last and "length 24" in model.requests[-1].last
    stored = [path.read_text() for path in (workspace.path / ".luxe").rglob("*") if path.is_file()]
    assert not pieces_in(json.dumps([done.stdout, done.stderr, stored, [one.body for one in model.requests]]))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (".env", f"API_KEY={SECRET}  # live\n"),
        (".env", f'\ufeffexport API_KEY = "{SECRET}"\r\n'),
        (".env", f"API_KEY={SECRET}\n".encode("utf-16")),
        (".env", f"# OLD_TOKEN='{SECRET}'\n"),
        ("apps/web/.env.local", f"STRIPE={SECRET}\n"),
        ("deploy/prod.env", f"DATABASE_URL=postgres://app:{SECRET}@db/app\n"),
        (".env.production", f"SLACK_WEBHOOK_URL=https://hooks.example.com/services/T01/{SECRET}\n"),
        (".env", f'KEY="-----BEGIN PRIVATE KEY-----\\n{SECRET}\\n-----END PRIVATE KEY-----"\n'),
        (".envrc", f"export AWS_SECRET_ACCESS_KEY={SECRET}\n"),
        (".git/config", f'[remote "origin"]\n\turl = https://{SECRET}@example.com/a.git\n'),
        (".flaskenv", f"MAIL={SECRET}\n"),
        ("env.local", f"TOKEN={SECRET}\n"),
        (".envs/.production/.postgres", f"POSTGRES_PASSWORD={SECRET}\n"),
        (".streamlit/secrets.toml", f'[db]\npassword = "{SECRET}"\n'),
        ("infra/prod.tfvars", f'db_password = "{SECRET}"\n'),
        ("config/master.key", SECRET),
        ("~/.zshrc", f"export MY_TOKEN={SECRET}\n"),
        ("~/.aws/sso/cache/0a1b.json", json.dumps({"accessToken": SECRET})),
        ("~/.ssh/work", f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----\n"),
        ("~/.npmrc", f"//npm.example.com:4873/:_authToken={SECRET}\n"),
        ("~/.kube/config", f"users:\n- name: me\n  user:\n    token: {SECRET}\n"),
        ("~/.aws/credentials", f"[default]\naws_secret_access_key = {SECRET}\n"),
        ("~/.docker/config.json", '{"auths":{"a":{"auth":"bWU6cTdaazI5WG1CNHZMcDgxUnQ1V3MwM1lk"}}}'),
        ("~/.netrc", f"machine example.com login me password {SECRET}\n"),
        ("~/.pgpass", f"db:5432:app:me:{SECRET}\n"),
        ("~/.ssh/id_ed25519", f"-----BEGIN OPENSSH PRIVATE KEY-----\n{SECRET}\n-----END OPENSSH PRIVATE KEY-----\n"),
    ],
)
def test_a_value_is_known_from_each_kind_of_file(workspace, use_tool, monkeypatch, name, content):
    monkeypatch.delenv("PYTEST_CURRENT_TEST")  # it holds the secret too
    workspace.write(name.replace("~", str(workspace.home)), content)
    workspace.write("log.txt", f"got {SECRET}!")
    assert use_tool("read", path="log.txt").text == "1\tgot [masked]!"


def test_a_file_that_a_script_has_just_made_counts(workspace, model, run_turn):
    workspace.write("setup.sh", f"mkdir -p a/b; echo TOKEN={SECRET} > a/b/.env; echo made {SECRET}")
    model.script(call("bash", command="sh setup.sh"), "Done.")
    turn = run_turn()
    assert turn.results[0].text == "made [masked]"
    assert "".join(event.text for event in turn.of(ToolOutput)) == "made [masked]\n"


@pytest.mark.parametrize(
    ("command", "printed", "shown"),
    [
        (". ./store; env | grep MY_", f"export MY_TOKEN={SECRET}", "MY_TOKEN=[masked]"),
        ("gh() { cat store; }; gh auth token", SECRET, "[masked]"),
        (
            "docker() { cat store; }; docker inspect db",
            f'["A=1", "DB_PASSWORD={SECRET}"]',
            '["A=1", "DB_PASSWORD=[masked]"]',
        ),
        ("env > /dev/null; cat store", "55da1fa0c3b7e2914d6f8a05b1c9e7d3f2a4b6c8", None),
        ("mkdir env && cat store", f"token = '{SECRET}'  # a test's own", None),
    ],
    ids=["env", "gh", "docker", "commit", "source"],  # the id is in the environment, where a secret would be found
)
def test_a_command_that_prints_credentials_teaches_them(workspace, use_tool, command, printed, shown):
    workspace.write("store", f"{printed}\n")
    assert use_tool("bash", command=command).text == (shown or printed)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("BW_SESSION", SECRET),
        ("OTEL_EXPORTER_OTLP_HEADERS", f"team=web,Authorization=Bearer {SECRET}"),
        ("JAVA_OPTS", f"-Xmx1g -Ddb.password={SECRET} -Dport=1"),
        ("SERVICE", json.dumps({"client_secret": SECRET})),
    ],
)
def test_a_secret_in_a_variable_of_any_name(name, value):
    assert [found.value for found in secrets_of_variable(name, value)] == [SECRET]


def test_deep_files_in_a_large_workspace_count_whether_old_or_just_made(workspace, model, run_turn):
    for number in range(1000):
        (workspace.path / f"packages/{number}/src").mkdir(parents=True)
    workspace.write("packages/999/a/b/c/.env", f"TOKEN={SECRET}")
    workspace.write("log.txt", SECRET)
    workspace.write("setup.sh", f"echo TOKEN={OTHER} > packages/500/src/.env.local; echo {OTHER}")
    model.script(call("read", path="log.txt"), call("bash", command="sh setup.sh"), "Done.")
    assert [result.text for result in run_turn().results] == ["1\t[masked]", "[masked]"]


def test_a_diff_shows_neither_the_old_value_nor_the_new(workspace, use_tool):
    workspace.commit({".env": f"PORT=80\nTOKEN={OTHER}\n"})
    workspace.write(".env", f"PORT=80\nTOKEN={SECRET}\n")
    assert use_tool("bash", command="git diff").text.endswith(" PORT=80\n-TOKEN=[masked]\n+TOKEN=[masked]")
    assert use_tool("bash", command="git grep -n TOKEN HEAD").text == "HEAD:.env:2:TOKEN=[masked]"


@pytest.mark.parametrize(
    "command",
    [
        "echo ${GITHUB_TOKEN:0:12}...${GITHUB_TOKEN: -11}",
        "echo ...${GITHUB_TOKEN:11:11}...",
        "echo $GITHUB_TOKEN | grep --color=always Zk2",
        "printf ${GITHUB_TOKEN:0:7}; sleep 0.05; echo ${GITHUB_TOKEN:7}",
        "yes $GITHUB_TOKEN | head -c 9000000",
    ],
)
def test_output_that_is_cut_or_comes_in_pieces_gives_no_part_away(workspace, model, run_turn, token, command):
    model.script(call("bash", command=command), "Done.")
    turn = run_turn()
    live = "".join(event.text for event in turn.of(ToolOutput))
    saved = "".join(path.read_text() for path in workspace.path.glob(".luxe/output/*.log"))
    assert "[masked]" in turn.results[0].text
    assert not pieces_in(turn.results[0].text + live + saved)


def test_a_password_of_words_is_masked_where_a_program_has_cut_it(workspace, use_tool, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "purple-tiger-runs-very-fast")
    workspace.write("log.txt", "assert 'purple-tig...very-fast' == ''; a purple-tiger is very-fast...")
    assert (
        use_tool("read", path="log.txt").text == "1\tassert '[masked]...[masked]' == ''; a purple-tiger is very-fast..."
    )


def test_encoded_values_are_masked(use_tool, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", 'made/up"9\\pass+word')
    code = "import os,json,urllib.parse as u; p=os.environ['DB_PASSWORD']; print(json.dumps(p), u.quote(p,''), [p])"
    text = use_tool("bash", command=python(code) + '; printf %s "me:$DB_PASSWORD" | base64').text
    assert text.startswith("\"[masked]\" [masked] ['[masked]']\nbWU6[masked]")


def test_the_file_tools_mask_before_they_cut_a_long_line(workspace, model, run_turn, token):
    workspace.write("a.txt", "." * 1992 + SECRET + "." * 90)
    workspace.write("b.txt", "." * 300 + SECRET + "." * 92 + "needle" + "." * 187 + SECRET)
    workspace.write("c.txt", "." * 492 + SECRET)
    model.script(
        call("read", path="a.txt"),
        call("grep", pattern="needle"),
        call("edit", path="c.txt", old_string="absent", new_string="x"),
        "Done.",
    )
    for result in run_turn().results:
        assert "....." in result.text and not pieces_in(result.text)


def test_what_the_model_itself_says_is_masked_and_its_command_runs_as_sent(workspace, model, run_turn, token):
    writing = call("bash", command=f"echo {'.' * 106} {SECRET} > out")
    model.script(Reply(f"It is {SECRET}, quite", tool_calls=writing.tool_calls), f"Still {SECRET}")
    turn = run_turn()
    assert SECRET in workspace.read("out")
    assert "".join(delta.text for delta in turn.of(TextDelta)) == "It is [masked], quiteStill [masked]"
    assert not pieces_in(json.dumps([unstructure(turn.events), model.requests[-1].body]))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DB_PASSWORD", "devpassword"),
        ("POSTGRES_PASSWORD", "postgres"),
        ("API_KEY", "your-api-key-here"),
        ("SECRET_KEY", "${OTHER_SECRET}"),
        ("DATABASE_URL", "postgres://postgres:postgres@localhost/app"),
        ("CACHE_KEY", "user_profile_cache_v2"),
        ("AUTH_URL", "https://login.example.com/oauth2/authorize"),
        ("TOKEN_TYPE", "refresh_token_rotating"),
        ("SSH_AUTH_SOCK", "/tmp/ssh-Xa81Kd92LmQ3/agent.77"),
        ("PWD", "/home/someone/project"),
        ("GIT_AUTHOR_NAME", "Ada Lovelace-King II"),
        ("AUTH_USER_MODEL", "accounts.CustomUser"),
        ("DEPLOY_KEY", "keys/production/deploy.pem"),
        ("JWT_SECRET", "jwt_secret"),
        ("API_KEY", "test-api-key"),
        ("SECRET_KEY", "dev-secret-change-in-production"),
        ("PASSWORD_HASHER", "argon2id"),
        ("MAX_TOKENS", "100000000"),
        ("MODEL", "claude-sonnet-4-5-20250929"),
        ("GIT_COMMIT", "55da1fa0c3b7e2914d6f8a05b1c9e7d3f2a4b6c8"),
    ],
)
def test_ordinary_values_are_no_secrets(name, value):
    assert not [*secrets_of_variable(name, value), *secrets_of_text(f"{name}={value}\n", is_dotenv=True)]


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("STRIPE_KEY", "sk_live_madeupmadeupmadeup", None),
        ("DB_PASSWORD", "made-up-words", None),
        ("SECRET_KEY_BASE", "a(b#c$9=x&2^k!@zz81ml*", None),
        ("AWS_ACCESS_KEY_ID", "AKIAMADEUPMADEUP0000", None),
        ("SENTRY_DSN", "https://a1b2c3d4e5f6a7b8c9d0@example.com/5", "a1b2c3d4e5f6a7b8c9d0"),
        ("CONNECTION", "Server=x;User Id=sa;Password=Zx81!kqPw;Pooling=true", "Zx81!kqPw"),
    ],
)
def test_secrets_of_other_shapes(name, value, secret):
    assert (secret or value, "") in secrets_of_variable(name, value)
    assert (secret or value, "") in secrets_of_text(f"{name}={value}\n", is_dotenv=True)


def test_a_password_that_is_a_word_is_masked_only_after_its_name(workspace, use_tool):
    workspace.write(".env", "DB_PASSWORD=swordfish\nMAIL_PASSWORD=correct horse battery staple\n")
    command = "set -a; . ./.env 2>/dev/null; env | grep DB_; echo a swordfish, correct horse battery staple"
    assert use_tool("bash", command=command).text == "DB_PASSWORD=[masked]\na swordfish, [masked]"


@pytest.mark.parametrize(
    ("tool", "arguments", "after"),
    [
        ("write", {"content": SEEN.replace("port: 1", "port: 2")}, COMPOSE.replace("port: 1", "port: 2")),
        ("write", {"content": SEEN.replace("  ", "\t")}, COMPOSE.replace("  ", "\t")),
        ("edit", {"old_string": "[masked]\nport: 1", "new_string": "[masked]\nx: 2"}, COMPOSE[:-8] + "x: 2\n"),
        ("edit", {"old_string": "db:\n  password", "new_string": "db:\n  pw"}, COMPOSE.replace("password", "pw", 1)),
        ("apply_patch", {"input": "   password: [masked]\n-port: 1"}, COMPOSE.removesuffix("port: 1\n")),
        ("write", {"content": SEEN.replace("password", "pw")}, None),
        ("write", {"content": "cache:\n  password: [masked]\ndb:\n  password: [masked]\n"}, None),
        ("edit", {"old_string": "port: 1", "new_string": "key: [masked]"}, None),
    ],
)
def test_a_mask_never_reaches_a_file(workspace, model, run_turn, token, tool, arguments, after):
    workspace.write("compose.yml", COMPOSE)
    if tool == "apply_patch":
        change = call(tool, input=f"*** Begin Patch\n*** Update File: compose.yml\n{arguments['input']}\n*** End Patch")
    else:
        change = call(tool, path="compose.yml", **arguments)
    model.script(call("read", path="compose.yml"), change, "Done.")
    result = run_turn().results[1]
    assert workspace.read("compose.yml") == (after or COMPOSE), result.text
    assert result.is_error == (after is None)
    assert not pieces_in(result.text + result.diff)


def test_a_mask_reaches_no_command_and_no_new_file_even_after_a_resume(workspace, model, run_turn, token):
    model.script(call("bash", command="echo $GITHUB_TOKEN"), "Done.")
    session = run_turn().session.id
    model.script(call("bash", command="echo [masked] > a"), call("write", path="a", content="[masked]"), "Done.")
    for result in run_turn(resume=session).results:
        assert "stands for a secret" in result.text
    assert not (workspace.path / "a").exists()


def test_the_word_itself_can_be_written_while_nothing_was_masked(workspace, use_tool, token):
    use_tool("write", path="notes.md", content="Logs show [masked] there.")
    assert workspace.read("notes.md") == "Logs show [masked] there."
