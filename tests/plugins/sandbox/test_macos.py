"""The macOS profile and its wrappers, as far as they can be checked on any system."""

import re
import subprocess
from pathlib import Path

import pytest

from luxe_sandbox import seatbelt


def profile_rules(**folders):
    text = seatbelt.launcher([Path("/work")], [], **folders)[2]
    return re.sub(r";.*", "", text)


def test_the_profile_denies_by_default_and_opens_no_way_to_act_through_another_process():
    rules = profile_rules()
    assert rules.split()[:4] == ["(version", "1)", "(deny", "default)"]
    assert rules.count("(") == rules.count(")")
    assert not re.search("allow default|lsopen|appleevent|job-creation|user-preference-write|launchservices", rules)


def test_a_hidden_folder_stays_hidden_inside_a_writable_one():
    last_rule = profile_rules(hidden=[Path("/work/.ssh")]).splitlines()[-1]
    assert last_rule == '(deny file-read* file-write* (subpath (param "P1")))'


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("swift test --filter 'a b'", "test|--disable-sandbox|--filter|a b|"),
        ("swift --version", "--version|"),
        ('PATH="/nowhere:$PATH" swift build', "build|--disable-sandbox|"),
        ("xcodebuild test", "DisablePluginExecutionSandbox=YES|test|ENABLE_USER_SCRIPT_SANDBOXING=NO|"),
    ],
)
def test_swift_and_xcode_are_told_to_start_no_sandbox_of_their_own(tmp_path, command, expected):
    for name in ("swift", "xcodebuild"):  # stand-ins that print their arguments
        (tmp_path / name).write_text('#!/bin/sh\nprintf "%s|" "$@"\n')
        (tmp_path / name).chmod(0o755)
    env = seatbelt.with_wrappers({"PATH": f"{tmp_path}:/usr/bin:/bin"})
    done = subprocess.run(command, shell=True, env=env, capture_output=True, text=True, timeout=20)
    assert expected in done.stdout
