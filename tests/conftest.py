import gc
import os
import signal
import sys

import pytest


def pytest_collection_finish():
    """What collection has imported stays, so searching it for garbage again and again is time lost."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def same_surroundings_however_pytest_was_started():
    """Commands find this Python's pytest without an activated environment, and hear a hang-up even under nohup."""
    os.environ["PATH"] = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def inner_pytest_has_its_own_folder(tmp_path_factory, monkeypatch):
    """Or a pytest that a test starts would spend its time deleting what earlier runs of this suite have left."""
    monkeypatch.setenv("PYTEST_DEBUG_TEMPROOT", str(tmp_path_factory.getbasetemp()))


@pytest.fixture
def install_plugin(tmp_path, monkeypatch):
    """Put a real distribution with one entry point on the path, for this process and the real command."""
    site, names = tmp_path / "site", []

    def install(name, source, group="luxe.plugins"):
        info = site / f"{name}-1.0.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        (info / "entry_points.txt").write_text(f"[{group}]\n{name} = {name}\n")
        (site / f"{name}.py").write_text(source)
        names.append(name)
        monkeypatch.syspath_prepend(site)
        monkeypatch.setenv("PYTHONPATH", str(site))

    yield install
    for name in names:
        sys.modules.pop(name, None)
