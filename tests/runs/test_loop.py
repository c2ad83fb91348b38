"""Real processes, signals and full disks."""

import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import gpulife
from gpulife.cli import execute
from gpulife.universe import Universe, load

RUN = ["run", "--size", "200x150", "--seed", "3", "--backend", "numpy", "--json"]
COMMAND = [sys.executable, "-m", "gpulife", *RUN]
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(gpulife.__file__).parents[1])}


@pytest.fixture
def start(tmp_path, monkeypatch):
    """Starts an endless run, and waits until it is stepping."""
    monkeypatch.chdir(tmp_path)
    processes = []

    def started(options):
        command = [*COMMAND, "--generations", "1e12", *options.split()]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        processes.append(subprocess.Popen(command, env=ENVIRONMENT, **pipes))
        wait_for(processes[-1], "backend numpy")
        return processes[-1]

    yield started
    for process in processes:
        with process:
            process.kill()


def wait_for(process, words):
    assert any(words in line for line in process.stderr), f"it ended without saying {words!r}"


def assert_is_the_soup(folder):
    saved, expected = load(folder, backend="numpy"), Universe.soup(200, 150, seed=3, backend="numpy")
    expected.step(saved.generation)
    assert saved.digest == expected.digest
    return saved.generation


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_stops(start, number):
    process = start("--checkpoint c --output end.npy")
    process.send_signal(number)
    process.send_signal(number)  # as launchers do
    assert process.wait(60) == 128 + number
    assert f"at generation {assert_is_the_soup('c'):,}; the same command continues" in process.stderr.read()
    assert not Path("end.npy").exists()


def test_sigusr1_saves_and_carries_on(start):
    process = start("--checkpoint c")
    for _ in range(2):
        process.send_signal(signal.SIGUSR1)
        wait_for(process, "saved generation")
    process.kill()
    assert process.wait(60) == -signal.SIGKILL
    assert assert_is_the_soup("c") > 0


def test_plain_progress_lines_then_ctrl_c_in_one_line(start):
    process = start("")
    wait_for(process, "of 1,000,000,000,000,")
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 130
    assert process.stderr.read().splitlines()[-1] == "gpulife: interrupted"
    assert process.stdout.read() == ""


def test_killed_again_and_again_it_ends_as_an_unbroken_run(start, capsys):
    options = "--checkpoint c --checkpoint-every 0 --stats s.csv --stats-every 7"
    for delay in (0, 0.013, 0.031):
        process = start(options)
        wait_for(process, "saved generation")
        time.sleep(delay)
        process.kill()
        process.wait(60)
    goal = ["--generations", str(assert_is_the_soup("c") + 20)]
    assert execute([*RUN, *goal, *options.split()]) == 0
    assert execute([*RUN, *goal, "--stats", "unbroken.csv", "--stats-every", "7"]) == 0
    resumed, unbroken = map(json.loads, capsys.readouterr().out.splitlines())
    assert resumed["digest"] == unbroken["digest"]
    assert Path("s.csv").read_text() == Path("unbroken.csv").read_text()


def run_on_a_full_disk(command):
    """On a real file system that is full if this user may mount one, or else under a limit on file size."""
    options = {"env": ENVIRONMENT, "capture_output": True, "text": True, "timeout": 60}
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    mount = "mount -t tmpfs -o size=1m none disk"
    if not shutil.which("unshare") or subprocess.run([*private, mount], **options).returncode:
        return subprocess.run(
            command, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048)), **options
        )
    script = (
        f"cp -r disk before && {mount} && cp -r before/c disk && ! cat /dev/zero 2>/dev/null >disk/filler && "
        '"$@"; status=$?; cp -r disk/c after; umount disk; rm -r disk/c; mv after disk/c; exit $status'
    )
    return subprocess.run([*private, script, "sh", *command], **options)


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("disk").mkdir()
    assert execute([*RUN, "-g", "10", "--checkpoint", "disk/c"]) == 0
    files = sorted(Path("disk/c").iterdir())
    failed = run_on_a_full_disk([*COMMAND, "-q", "-g", "20", "--checkpoint", "disk/c"])
    assert (failed.returncode, failed.stderr.count("\n")) == (1, 1)
    assert "generation 10 is whole" in failed.stderr
    assert sorted(Path("disk/c").iterdir()) == files
    assert assert_is_the_soup("disk/c") == 10
