import sys

import pytest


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
