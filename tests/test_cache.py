"""No state of a cache changes a result, or stops a run."""

import os
import shutil
import subprocess
import sys

import pytest

from gpulife import cache
from gpulife.files import KERNELS, PACKAGE

DAMAGES = {
    "empty": lambda data: b"",
    "cut short": lambda data: data[: len(data) // 2],
    "one bit": lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
}
KERNEL = """
from gpulife.jit import kernel
@kernel
def triple(x):
    return 3 * x
print(triple(5), sum(triple.stats.cache_hits.values()))
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("GPULIFE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(cache, "_unwritten", {})
    return tmp_path / "cache"


def python(*arguments, path=PACKAGE.parent, **variables):
    environment = os.environ | {"PYTHONPATH": str(path)} | variables
    return subprocess.check_output([sys.executable, "-P", *arguments], env=environment, text=True).split()


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_entry_is_made_again(folder, damage):
    assert cache.cached("kind", "key", lambda: b"the first value") == b"the first value"
    assert cache.cached("kind", "key", lambda: b"not needed") == b"the first value"
    (entry,) = folder.glob("kind/*")
    entry.write_bytes(DAMAGES[damage](entry.read_bytes()))
    assert cache.cached("kind", "key", lambda: b"the second value") == b"the second value"
    assert cache.read_cache("kind", "key") == b"the second value"


def test_an_entry_under_the_name_of_another_is_not_taken(folder):
    cache.write_cache("kind", "one", b"1")
    (folder / "kind" / cache.file_name("one")).rename(folder / "kind" / cache.file_name("two"))
    assert cache.read_cache("kind", "two") is None


def test_with_no_home_or_no_room_a_value_is_still_made_once(folder, monkeypatch):
    def homeless():
        raise RuntimeError("Could not determine home directory.")

    monkeypatch.setattr(cache.Path, "home", homeless)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    assert cache.cache_folder() == folder
    folder.touch()  # nothing can be written below a file
    assert [cache.cached("kind", "full", lambda value=value: value) for value in (b"1", b"2")] == [b"1"] * 2
    monkeypatch.delenv("GPULIFE_CACHE")
    assert [cache.cached("kind", "none", lambda value=value: value) for value in (b"1", b"2")] == [b"1"] * 2


def test_numba_makes_damaged_code_again_and_survives_a_full_disk(tmp_path):
    script, numba_cache = tmp_path / "source" / "script.py", tmp_path / "numba"
    script.parent.mkdir()
    script.write_text(KERNEL)

    def run():
        return python(script, NUMBA_CACHE_DIR=str(numba_cache))

    assert [run(), run()] == [["15", "0"], ["15", "1"]]
    (entry,) = numba_cache.rglob("*.nbc")
    for damage in DAMAGES.values():
        entry.write_bytes(damage(entry.read_bytes()))
        assert run() == ["15", "0"]
    script.write_text(f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0)){KERNEL}")
    assert run() == ["15", "0"]


def test_a_kernel_that_is_loaded_for_another_can_be_called_too(tmp_path):
    script = tmp_path / "source" / "script.py"
    script.parent.mkdir()
    caller = "import sys\nif sys.argv[1:]: print(kernel(lambda x: triple(x) + 1)(2))\nprint(triple"
    script.write_text(KERNEL.replace("print(triple", caller))
    runs = [python(script, *more, NUMBA_CACHE_DIR=str(tmp_path / "numba")) for more in ([], ["both"])]
    assert runs == [["15", "0"], ["7", "15", "1"]]


def test_a_change_to_the_rules_leaves_no_stale_circuit(folder, tmp_path):
    copy = tmp_path / "copy"
    shutil.copytree(PACKAGE, copy / "gpulife", ignore=shutil.ignore_patterns("__pycache__", "kernels"))
    shutil.copytree(KERNELS, copy / "kernels")
    code = (
        "from gpulife import parse_rule; from gpulife.circuit.ir.gates import LUT3;"
        "from gpulife.circuit.synthesis import synthesize; synthesize(parse_rule('B3/S23'), LUT3)"
    )
    for entries in (1, 2):
        python("-c", code, path=copy)
        assert len(list(folder.glob("circuits/*"))) == entries
        (copy / "gpulife" / "rules" / "another.py").write_text("# a change")
