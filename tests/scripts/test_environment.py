import importlib.util
from pathlib import Path

import pytest


@pytest.fixture
def setup(tmp_path):
    """The set-up module, in a checkout of its own where installing is only recorded."""
    spec = importlib.util.spec_from_file_location(
        "setup", Path(__file__).parents[2] / "scripts/_environment.py"
    )
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    module.ROOT, module.installs = tmp_path, []
    (tmp_path / "pyproject.toml").write_text("first")

    def install(folder, python, extras):
        python.parent.mkdir(parents=True, exist_ok=True)
        python.touch()
        module.installs.append(extras)

    module._install = install
    return module


def test_it_installs_only_what_is_new(setup):
    for extras in ([None], [None], ["test", "cuda13"], [None], ["test"]):
        setup.Environment().require(*extras)
    assert setup.installs == [[], ["cuda13", "test"]]
    assert setup.Environment().cuda_extra() == "cuda13"


def test_it_installs_again_when_the_project_changes(setup):
    setup.Environment().require("test")
    (setup.ROOT / "pyproject.toml").write_text("second")
    setup.Environment().require()
    assert setup.installs == [["test"], ["test"]]
