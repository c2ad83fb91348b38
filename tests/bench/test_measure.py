import csv
import json

import pytest

from gpulife.backends.cpu.grid import CpuGrid
from gpulife.bench import golly
from gpulife.bench.suite import FAMILIES, cases
from gpulife.cli import execute
from gpulife.text import rate_text


def bench(options):
    return execute(["bench", "--time", "1ms", *options.split()])


def test_the_table_json_and_plot_hold_the_same_figures(tmp_path, capsys):
    files = f"-o {tmp_path}/b.json --plot {tmp_path}/b.svg"
    assert bench(f"-r Life -s 200x120 -s 64 -b cpu -b numpy {files}") == 0
    results = json.loads((tmp_path / "b.json").read_text())["results"]
    assert [(row["size"], row["backend"]) for row in results] == [
        (size, backend) for size in ("200x120", "64x64") for backend in ("cpu", "numpy")
    ]
    cpu = results[0]
    assert cpu["agrees_with"] == "numpy"
    assert cpu["cell_updates_per_second"] == pytest.approx(200 * 120 * cpu["generations"] / cpu["seconds"])
    assert cpu["share_of_limit"] == pytest.approx(cpu["cell_updates_per_second"] / cpu["hardware_limit"])
    assert capsys.readouterr().out.count("200x120") == 2
    drawn = (tmp_path / "b.svg").read_text()
    assert "200 x 120 torus" in drawn and "speed-up over NumPy reference" in drawn
    assert all(rate_text(row["cell_updates_per_second"]) in drawn for row in results)


@pytest.mark.parametrize(("older", "kept"), [(False, "b.json"), (True, "b.partial.json")])
def test_an_interrupted_benchmark_keeps_its_figures_and_an_older_file(
    older, kept, tmp_path, monkeypatch, capsys
):
    def step_or_stop(grid, generations, step=CpuGrid.step):
        if len(grid.rows) == 96:
            raise KeyboardInterrupt
        step(grid, generations)

    monkeypatch.setattr(CpuGrid, "step", step_or_stop)
    if older:
        (tmp_path / "b.json").write_text("older")
    assert bench(f"-r Life -s 64 -s 96 -b cpu -o {tmp_path}/b.json") == 130
    assert [row["size"] for row in json.loads((tmp_path / kept).read_text())["results"]] == ["64x64"]
    assert ((tmp_path / "b.json").read_text() == "older") == older
    printed = capsys.readouterr()
    assert "64x64" in printed.out and kept in printed.err

    assert bench(f"-r Life -s 32 -b cpu -o {tmp_path}/b.json") == 0
    assert "32x32" in (tmp_path / "b.json").read_text()
    assert {path.name for path in tmp_path.glob("*.json")} == {"b.json", kept}


def test_the_effective_rate_is_labelled_and_stands_beside_the_dense_one(tmp_path, capsys, monkeypatch):
    calls, step = [], CpuGrid.step
    monkeypatch.setattr(CpuGrid, "step", lambda grid, n: (calls.append((n, grid.skipping)), step(grid, n)))
    assert bench(f"-r Life -s 64 -b cpu -b numpy --effective 777 -o {tmp_path}/b.json") == 0
    cpu, reference = json.loads((tmp_path / "b.json").read_text())["results"]
    assert [generations for generations, skipping in calls if skipping][-1] == 777
    assert cpu["effective_generations"] == 777
    assert cpu["effective_cell_updates_per_second"] not in (None, cpu["cell_updates_per_second"])
    assert reference["effective_cell_updates_per_second"] is None
    assert "effective" in capsys.readouterr().out


def test_a_grid_with_no_rival_is_checked_on_a_window(tmp_path):
    assert bench(f"-r Life -s 300x260 -b cpu -o {tmp_path}/b.csv") == 0
    (row,) = csv.DictReader((tmp_path / "b.csv").read_text().splitlines())
    assert (row["agrees_with"], row["differs_from"]) == ("numpy (a window)", "")


@pytest.mark.parametrize("backends", ["-b cpu -b numpy", "-b cpu"])
def test_a_wrong_backend_fails_the_benchmark(backends, monkeypatch, capsys):
    step = CpuGrid.step
    monkeypatch.setattr(CpuGrid, "step", lambda grid, n: step(grid, n + (n > 0 and len(grid.rows) == 260)))
    assert bench(f"-r Life -s 300x260 {backends} --json") == 1
    printed = capsys.readouterr()
    assert json.loads(printed.out)["agree"] is False
    assert "reached different cells" in printed.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-b cuda-emulated", "debugging aid"),
        ("-b tpu", "unknown backend"),
        ("-b numpy --family Death", "choose from Life"),
        ("-b numpy -r Life -s 9000000", "largest that fits"),
        ("-o results.txt", ".json"),
        ("-b numpy --baseline cpu", "one of the engines timed"),
    ],
)
def test_refusals(options, cause, capsys):
    assert bench(options) == 1
    assert cause in capsys.readouterr().err.splitlines()[-1]


def test_every_family_has_a_case_of_about_the_size_asked_for():
    chosen = cases([], [], ["64x64"], gpu=False)
    assert [(case.name, case.cells) for case in chosen] == [(name, 64 * 64) for name in FAMILIES]
    assert chosen[-1].topology.kind == "klein"


def test_an_odd_size_is_rounded_up_only_for_blocks():
    sizes = {case.name: case.topology.size_text for case in cases([], [], ["301x64"], gpu=False)}
    assert (sizes["Life"], sizes["Margolus"]) == ("301x64", "302x64")


@pytest.mark.parametrize(
    ("rule", "algorithm"),
    [
        ("B3/S23", "QuickLife"),
        ("B03/S23", "QuickLife"),
        ("/2/3", "Generations"),
        ("Bugs", "Larger than Life"),
        ("Forerunner", "RuleLoader"),
    ],
)
def test_golly_steps_the_same_soup_to_the_same_cells(rule, algorithm, need):
    (case,) = cases([rule], [], ["64x48"], gpu=False)
    run = golly.run(need("bgolly", "golly"), case, "numpy", seconds=1e-5)
    expected = case.soup("numpy")
    expected.step(run.generations)
    assert run.algorithm == algorithm
    assert run.cells.space.box.trimmed().digest() == expected.space.box.trimmed().digest()


def test_sparse_patterns_are_raced_against_golly(need, tmp_path, capsys):
    need("bgolly", "golly")
    assert bench(f"--family sparse -g 300 -o {tmp_path}/b.json --plot {tmp_path}/b.png") == 0
    races = json.loads((tmp_path / "b.json").read_text())["sparse"]
    assert [(race["generations"], race["agrees"]) for race in races] == [(300, True)] * 5
    assert bench(f"--pattern acorn -g 2^50 -b cpu -o {tmp_path}/b.csv") == 0
    assert f"acorn,B3/S23,{2**50},tree," in (tmp_path / "b.csv").read_text()
