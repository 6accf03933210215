import sys

import pytest

from luxe_core import App, ConfigError
from luxe_core.checks import Changes, GateRun, Phase


@pytest.fixture
def check(workspace, model):
    async def run(*commands, flags=None, **settings):
        workspace.config(gate={"commands": list(commands), **settings})
        async with App(workspace.path, **flags or {}) as app:
            session = await app.open_session()
            return await app.gates["commands"].check(GateRun(session, Phase(0, "", ""), Changes(None, "", "", [])))

    return run


async def test_at_the_baseline_every_command_runs_and_each_failure_is_a_finding(check):
    result = await check(["sh", "-c", "echo first; exit 3"], ["true"], ["false"])
    assert result.status == "fail"
    assert result.findings == (
        "`sh -c 'echo first; exit 3'` failed with exit code 3\nfirst",
        "`false` failed with exit code 1",
    )
    assert result.notes == ("`true` passed",)


async def test_arguments_reach_the_program_without_a_shell(check):
    result = await check(["echo", "$HOME", "&&", "false"])
    assert result.status == "pass"
    assert result.output.endswith("\n$HOME && false")


async def test_a_command_may_have_its_own_folder_and_variables(workspace, check):
    workspace.write("web/marker", "")
    result = await check(
        {"argv": ["sh", "-c", 'test -e marker && test "$PART" = web'], "cwd": "web", "env": {"PART": "web"}}
    )
    assert result.status == "pass"


@pytest.mark.parametrize(
    "argv", [["no-such-runner"], ["sh", "-c", "no-such-runner"], [sys.executable, "-m", "no_such"]]
)
async def test_a_missing_program_is_not_a_failure_but_could_not_run(check, argv):
    result = await check(argv)
    assert result.status == "error"
    assert "could not run" in result.findings[0]


async def test_a_script_that_fails_a_type_check_and_a_test_shows_both(workspace, check):
    workspace.commit({"test_a.py": "def test_sum():\n    print('noise\\n' * 9000)\n    assert 1 + 1 == 3\n"})
    types = "seq 5000; echo 'a.py:3: error: Incompatible types'"
    (finding,) = (await check(["sh", "-c", f"{types}; {sys.executable} -m pytest -p no:luxe"])).findings
    assert "test_a.py:3 test_sum" in finding
    assert "\na.py:3: error: Incompatible types" in finding


async def test_a_script_may_run_pytest_twice_and_each_test_has_an_outcome(workspace, check):
    skipped = "import pytest\nclass TestB:\n    @pytest.mark.skip\n    def test_b(self): pass\n"
    workspace.commit({"a/test_a.py": "def test_a(): pass\n", "b/pytest.ini": "[pytest]\n", "b/test_b.py": skipped})
    pytest_ = f"PYTHONPATH=. {sys.executable} -m pytest -p no:luxe"
    (run,) = (await check(["sh", "-c", f"{pytest_} a && cd b && {pytest_}"])).evidence
    statuses = {test.id: test.status for test in run.outcomes}
    assert statuses == {"a/test_a.py::test_a": "passed", "b/test_b.py::TestB::test_b": "skipped"}


@pytest.mark.parametrize(
    ("addopts", "flags", "listed"),
    [
        ("--junitxml=own.xml", [], 1),
        ("", ["--junit-xml", "own.xml"], 1),
        ("-p no:junitxml", [], 0),
        ("-x -p xdist -n1", [], 1),
    ],
)
async def test_a_projects_own_pytest_options_keep_working(workspace, check, monkeypatch, addopts, flags, listed):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    workspace.commit({"test_a.py": "def test_a(): pass\n", "pytest.ini": f"[pytest]\naddopts = {addopts}\n"})
    (run,) = (await check([sys.executable, "-m", "pytest", "-q", *flags])).evidence
    assert (run.status, run.ran, len(run.outcomes)) == ("pass", 1, listed)
    assert (workspace.path / "own.xml").exists() == ("own.xml" in f"{addopts} {flags}")


async def test_failed_tests_behind_exit_code_0_fail_the_gate(workspace, check):
    workspace.commit({"test_a.py": "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): 1 / 0\n"})
    result = await check(["sh", "-c", f"{sys.executable} -m unittest || true"])
    assert (result.status, "exits 0 although" in result.findings[0]) == ("fail", True)


async def test_a_command_that_hangs_fails(check):
    result = await check(["sleep", "999"], timeout_secs=0.2)
    assert (result.status, result.findings) == ("fail", ("`sleep 999` timed out after 0.2 s (gate.timeout_secs)",))


async def test_a_test_run_is_trimmed_to_its_failures_and_leaves_the_tree_clean(workspace, check):
    workspace.commit({"test_a.py": "def test_sum():\n    print('noise\\n' * 9000)\n    assert 1 + 1 == 3\n"})
    (finding,) = (await check([sys.executable, "-m", "pytest", "-p", "no:luxe", "-q"])).findings
    assert finding.splitlines()[1:] == ["test_a.py:3 test_sum", "  assert (1 + 1) == 3"]
    assert workspace.git("status", "--short") == ""


async def test_long_output_keeps_its_end(check):
    (finding,) = (await check(["sh", "-c", "seq 99999; exit 1"])).findings
    assert len(finding) < 4200
    assert finding.endswith("99999")


async def test_a_projects_commands_need_trust(workspace, check):
    workspace.project_config(gate={"commands": [["false"]]})
    assert (await check(["true"])).status == "pass"
    assert (await check(["true"], flags={"trust_project": True})).status == "fail"


@pytest.mark.parametrize("command", ["pytest -q", [], {"cwd": "web"}])
async def test_a_command_in_another_shape_is_a_configuration_error(check, command):
    with pytest.raises(ConfigError, match=r"gate\.commands"):
        await check(command)
