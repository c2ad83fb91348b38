import csv
import io
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from gpulife.analysis import TimeSeries, time_series
from gpulife.backends import reference
from gpulife.cli import execute
from gpulife.runs import resume
from gpulife.universe import Universe, load

SOUP = "--size 70x40 --density 0.375 --seed 1"


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def run(capsys):
    def result(options, status=0, backend="numpy"):
        assert execute(["run", "--backend", backend, "--json", *options.split()]) == status
        return json.loads(capsys.readouterr().out)

    return result


@pytest.fixture
def refusal(capsys):
    """The one line of a command that fails, having changed no file."""

    def files():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    def line(options):
        before = files()
        assert execute(["run", "--backend", "numpy", *options.split()]) != 0
        printed = capsys.readouterr()
        assert (printed.out, printed.err.count("\n"), files()) == ("", 1, before)
        return printed.err

    return line


def soup(generations):
    universe = Universe.soup(70, 40, density=0.375, seed=1, backend="numpy")
    universe.step(generations)
    return universe


def rows(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


def generations_in(path):
    return [int(row["generation"]) for row in rows(path)]


def test_json_and_output_describe_the_last_generation(run):
    result, expected = run(f"{SOUP} --generations 130 --output end.npy"), soup(130)
    np.testing.assert_array_equal(np.load("end.npy"), expected.to_numpy())
    described = {
        "rule": "B3/S23",
        "width": 70,
        "height": 40,
        "backend": "numpy",
        "seed": 1,
        "generation": 130,
    }
    assert (
        described | {"population": expected.population, "digest": expected.digest}
    ).items() <= result.items()
    assert result["cell_updates_per_second"] == pytest.approx(70 * 40 * 130 / result["seconds"])


def test_fast_backends_give_the_same_result_and_statistics(run, fast_backend):
    expected = run(f"{SOUP} -g 250 --stats a.csv")
    result = run(f"{SOUP} -g 250 --stats b.csv", backend=fast_backend)
    assert (result["backend"], result["digest"]) == (fast_backend, expected["digest"])
    assert rows("b.csv") == rows("a.csv")


def test_an_unseeded_run_reports_a_seed_that_repeats_it(run):
    first = run("--size 50 -g 5")
    assert run(f"--size 50x50 -g 5 --seed {first['seed']}")["digest"] == first["digest"]


def test_a_pattern_with_no_size_runs_on_the_plane(run):
    start, later = run("glider -g 0"), run("glider -g 4e2")
    assert [b - a for a, b in zip(start["origin"], later["origin"], strict=True)] == [100, 100]
    assert (later["bounded"], later["width"], later["digest"]) == (False, 3, start["digest"])


def test_an_unknown_backend_is_named(capsys):
    assert execute(["run", "--size", "8", "--backend", "tpu"]) == 1
    assert "tpu" in capsys.readouterr().err


def test_the_summary_leaves_standard_output_to_a_pattern(capfd, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"3o!")))
    assert execute(["run", "-", "-g", "1", "-o", "-", "-b", "numpy"]) == 0
    printed = capfd.readouterr()
    assert printed.out.endswith("o$o$o!\n")
    assert "population  3" in printed.err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("", "give a pattern, or a size"),
        ("--size 0x5", "width"),
        ("--size big", "'big'"),
        ("--size 8x8x8", "dimensions"),
        ("--size 9000000x9000000", "largest that fits"),
        ("--size 8 --density 37.5", "density"),
        ("--size 8 --density nan", "density"),
        ("--size 8 --seed -1", "seed"),
        ("--size 8 --rule B9/S23", "B9"),
        ("--size 8 --generations -1", "--generations"),
        ("--size 8 --generations 1.5", "whole number"),
        ("--size 8 --gpu 0", "--gpu cannot go with"),
        ("--size 8 --sead 1", "--sead"),
        ("glider --seed 1", "cannot go with this pattern"),
        ("glider --density 0.3", "cannot go with a pattern"),
        ("missing.rle --checkpoint c", "missing.rle"),
        ("--size 8 -g 1e15 --output no/such/folder.rle", "cannot write"),
        ("--size 8 -g 1e15 --output a.txyz --checkpoint c --stats s.csv", "a.txyz"),
        ("--size 8 -g 1e15 --output a.cells --rule /2/3", "states"),
        ("--size 8 -g 1e15 --stats no/s.csv", "cannot write"),
        ("--size 8 -g 1e15 --plot p.doc", ".png"),
        ("--size 8 -g 1e15 --checkpoint no/c", "cannot write"),
        ("--size 8 -g 1e15 --census --rule WireWorld", "census"),
        ("--size 8 --checkpoint c --checkpoint-every soon", "'soon'"),
        ("--size 8 --checkpoint=", "is empty"),
        ("--size 8 --output=", "is empty"),
        ("--size 8 --checkpoint-every 1m", "needs --checkpoint"),
        ("--size 8 --stats s.csv --stats-every 0", "--stats-every"),
        ("a.rle --stats ./a.rle", "same file"),
        ("--size 8 --output a.png --plot a.png", "same file"),
        ("--size 8 --output - --json", "standard output"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(refusal, options, cause):
    assert cause in refusal(options)


def test_a_resumed_run_ends_as_an_unbroken_one(run):
    run(f"{SOUP} -g 130 --checkpoint c")
    resumed = run("--size 70x40 --density 0.375 -g 250 --checkpoint c")
    assert (resumed["resumed_from"], resumed["seed"], resumed["digest"]) == (130, 1, soup(250).digest)
    assert resumed["cell_updates_per_second"] == pytest.approx(70 * 40 * 120 / resumed["seconds"])


def test_repeating_a_finished_run_steps_and_saves_nothing(run):
    first = run(f"{SOUP} -g 30 --checkpoint c")
    files = sorted(Path("c").iterdir())
    for command in (f"{SOUP} -g 30 --checkpoint c", "--checkpoint c", "c --checkpoint c -g 30"):
        again = run(command)
        assert (again["generation"], again["digest"], again["seconds"]) == (30, first["digest"], 0)
    assert sorted(Path("c").iterdir()) == files


def test_a_checkpoint_opens_like_any_other_file(run):
    run(f"{SOUP} -g 30 --checkpoint c")
    assert run("c -g 12")["digest"] == run("c -g 12 --checkpoint d")["digest"] == soup(42).digest
    assert load("c", backend="numpy").generation == 30


def test_a_world_with_a_mask_resumes_even_without_the_mask(run):
    np.save("mask.npy", np.indices((40, 70)).sum(0) // 30 % 2)
    world = "--rule B3/S23;B36/S23;mask=mask.npy --seed 1"
    run(f"{world} -g 5 --checkpoint c")
    run(f"{world} -g 10 --checkpoint c")
    unbroken = run(f"{world} -g 20")
    Path("mask.npy").unlink()
    assert run("--checkpoint c -g 20")["digest"] == unbroken["digest"]


def test_a_pattern_resumes_from_its_own_generation(run, refusal):
    Path("a.rle").write_text("#CXRLE Pos=5,5 Gen=1000\nx = 3, y = 3\nb2o$2o$bo!")
    run("a.rle -g 40 --checkpoint c")
    resumed, unbroken = run("a.rle -g 90 --checkpoint c"), run("a.rle -g 90")
    assert resumed["generation"] == 1090
    assert (resumed["digest"], resumed["origin"]) == (unbroken["digest"], unbroken["origin"])
    for other in ("glider", "a.rle --size 64", "a.rle --rule B36/S23", SOUP):
        assert "different run" in refusal(f"{other} -g 90 --checkpoint c")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (SOUP.replace("seed 1", "seed 2"), "with seed 1"),
        (SOUP.replace("0.375", "0.4"), "at density 0.375"),
        (SOUP.replace("70x40", "40x70"), ":T70,40"),
        (f"{SOUP} --rule B3/S23:P70,40", ":T70,40"),
        (f"{SOUP} --rule B36/S23", "under the rule B3/S23"),
        ("glider --size 70x40", "of a soup"),
        (f"{SOUP} -g 29", "already past"),
    ],
)
def test_another_runs_checkpoint_is_neither_resumed_nor_overwritten(run, refusal, options, cause):
    run(f"{SOUP} -g 30 --checkpoint c --stats s.csv")
    assert cause in refusal(f"{options} --checkpoint c --stats s.csv")


def test_patterns_on_a_live_background_do_not_share_a_checkpoint(run, refusal):
    Path("domino.rle").write_text("2o!")
    run("block -r AntiLife -g 4 --checkpoint c")
    assert "another pattern" in refusal("domino.rle -r AntiLife -g 8 --checkpoint c")
    assert run("block -r AntiLife -g 8 --checkpoint c")["generation"] == 8


def test_a_checkpoint_with_the_digest_of_true_states_resumes(run, refusal, monkeypatch):
    released = {"generation": 0, "digest": "50e4e0f3ea0f3793", "origin": [0, 0], "grid": ":T0,0"}
    with monkeypatch.context() as patch:
        patch.setattr(resume, "_pattern_identity", lambda universe: released)
        run("glider -r AntiLife -g 8 --checkpoint c")
    assert "another pattern" in refusal("lwss -r AntiLife -g 12 --checkpoint c")
    assert run("glider -r AntiLife -g 12 --checkpoint c")["digest"] == run("glider -g 12")["digest"]
    assert run("--checkpoint c --until-settled -g 100")["settled"]["generation"] == 0


def test_a_damaged_checkpoint_is_not_overwritten(run, refusal):
    run(f"{SOUP} -g 30 --checkpoint c")
    band = next(Path("c").glob("*.npy"))
    band.write_bytes(band.read_bytes()[:-1])
    assert "damaged" in refusal(f"{SOUP} -g 60 --checkpoint c")


def test_statistics_match_the_cells(run):
    run(f"{SOUP} -g 25 --stats s.csv --stats-every 10")
    assert generations_in("s.csv") == [0, 10, 20, 25]
    for row in rows("s.csv"):
        generation = int(row["generation"])
        cells, before = soup(generation).to_numpy(), soup(max(0, generation - 1)).to_numpy()
        assert int(row["population"]) == cells.sum()
        assert float(row["density"]) == pytest.approx(cells.mean())
        assert float(row["activity"]) == pytest.approx((cells != before).mean())


def test_statistics_on_the_plane_cover_the_live_box(run):
    run("glider -g 200 --stats s.csv")
    assert Path("s.csv").read_text().endswith("\n200,5,0.555555556,0.444444444\n")


def test_statistics_have_no_gap_or_repeat_across_resumes(run):
    run(f"{SOUP} -g 345 --stats unbroken.csv")
    for generations in (0, 130, 130, 200, 345, 345):
        run(f"{SOUP} -g {generations} --stats s.csv --checkpoint c")
        assert generations_in("s.csv")[-1] == generations
        with Path("s.csv").open("a") as file:
            file.write("400,1,1,1\n50")  # as a killed run leaves it
    run(f"{SOUP} -g 345 --stats s.csv --checkpoint c")
    assert Path("s.csv").read_text() == Path("unbroken.csv").read_text()


def test_default_samples_thin_out_from_the_start_of_the_run(run):
    run("blinker --size 8 -g 2300 --stats s.csv --checkpoint c")
    run("-g 6100 --stats s.csv --checkpoint c")
    assert generations_in("s.csv") == [*range(0, 2000, 100), *range(2000, 5000, 200), 5000, 5500, 6000, 6100]
    run("c -g 250 --stats later.csv")
    assert generations_in("later.csv") == [6100, 6200, 6300, 6350]


def test_samples_stay_off_until_an_interval_is_given(run):
    run(f"{SOUP} -g 100 --stats s.csv --checkpoint c")
    run("-g 250 --checkpoint c --stats-every off")
    run("-g 450 --checkpoint c --stats s.csv")
    assert generations_in("s.csv") == [0, 100, 450]
    run("-g 600 --checkpoint c --stats s.csv --stats-every auto")
    assert generations_in("s.csv") == [0, 100, 500, 600]


@pytest.mark.parametrize("first", [0, 35, 40])
def test_legs_with_no_stats_leave_no_gap(run, capsys, first):
    run(f"{SOUP} -g 345 --stats unbroken.csv --stats-every 20")
    run(f"{SOUP} -g {first} --stats s.csv --stats-every 20 --checkpoint c")
    before = Path("s.csv").read_text()
    assert execute(["run", "--checkpoint", "c", "-g", "90", "-b", "numpy"]) == 0
    assert "the samples go on in c/gpulife-stats.csv" in capsys.readouterr().err
    run("-g 130 --checkpoint c")
    assert Path("s.csv").read_text() == before
    run("--checkpoint c --stats s.csv")
    run("-g 170 --checkpoint c")
    run("-g 210 --checkpoint c --stats s.csv")
    run("-g 345 --checkpoint c")
    for _ in range(2):
        run("--checkpoint c --stats s.csv")
        assert Path("s.csv").read_text() == Path("unbroken.csv").read_text()


def test_a_leg_that_is_lost_after_catching_up_can_be_repeated(run):
    run(f"{SOUP} -g 130 --stats s.csv --checkpoint c")
    run("-g 250 --checkpoint c")
    shutil.copytree("c", "older")
    run("-g 500 --checkpoint c --stats s.csv")
    run("-g 400 --checkpoint older --stats s.csv")
    assert generations_in("s.csv") == [0, 100, 200, 300, 400]


def test_a_leg_with_no_stats_may_go_back_to_where_it_settled(run):
    run("diehard --size 64 -g 300 --stats s.csv --stats-every 20 --checkpoint c")
    run("diehard --size 64 --until-settled --checkpoint c")
    run("-g 170 --checkpoint c")
    run("--checkpoint c --stats s.csv")
    assert generations_in("s.csv") == [*range(0, 170, 20), 170]


def test_missed_rows_go_into_no_other_runs_file(run, refusal):
    run(f"{SOUP} -g 130 --stats s.csv --checkpoint c")
    run("-g 250 --checkpoint c")
    run(f"{SOUP} -g 500 --stats s.csv --rule B36/S23")
    assert "does not hold this run's statistics" in refusal("--stats s.csv --checkpoint c")


def test_a_file_that_only_starts_like_the_checkpoints_own_is_left_alone(run, refusal):
    run(f"{SOUP} -g 600 --stats s.csv --rule B36/S23")
    before = Path("s.csv").read_text()
    run(f"{SOUP} -g 200 --plot p.svg --checkpoint c")
    assert "does not hold this run's statistics" in refusal("-g 300 --stats s.csv --checkpoint c")
    assert Path("s.csv").read_text() == before


def test_a_new_file_takes_the_rows_that_only_the_checkpoint_has(run):
    run(f"{SOUP} -g 200 --stats first.csv --checkpoint c")
    run("-g 400 --checkpoint c")
    run("-g 600 --stats second.csv --checkpoint c")
    run("-g 700 --checkpoint c")
    run("--stats second.csv --checkpoint c")
    assert generations_in("first.csv") == [0, 100, 200]
    assert generations_in("second.csv") == [200, 300, 400, 500, 600, 700]


def test_a_link_in_a_checkpoint_is_not_followed(run):
    run(f"{SOUP} -g 130 --stats s.csv --checkpoint c")
    before = Path("s.csv").read_text()
    Path("c/gpulife-stats.csv").symlink_to("../s.csv")
    run("-g 250 --checkpoint c")
    assert Path("s.csv").read_text() == before


def test_rows_that_went_elsewhere_are_reported_missing(run, capsys):
    run(f"{SOUP} -g 130 --stats s.csv --checkpoint c")
    run("-g 350 --stats /dev/null --checkpoint c")
    assert execute(["run", "--checkpoint", "c", "-g", "400", "--stats", "s.csv", "-b", "numpy"]) == 0
    assert "s.csv has no rows between generations 100 and 350" in capsys.readouterr().err
    assert generations_in("s.csv") == [0, 100, 400]


def test_a_resume_does_not_cut_a_file_that_is_not_its_own(run, refusal):
    run(f"{SOUP} -g 130 --stats s.csv --checkpoint c")
    run(f"{SOUP} -g 500 --stats s.csv --rule B36/S23")
    assert "does not hold this run's statistics" in refusal(f"{SOUP} -g 200 --stats s.csv --checkpoint c")
    run(f"{SOUP} -g 200 --stats new.csv --checkpoint c")
    assert generations_in("new.csv") == [130, 200]


def test_a_plot_covers_the_whole_run_with_no_stats_file(run, monkeypatch):
    drawn, draw = [], TimeSeries.draw
    monkeypatch.setattr(
        TimeSeries, "draw", lambda series, figure: (drawn.append(series), draw(series, figure))
    )
    run(f"{SOUP} -g 100 --plot p.svg --checkpoint c")
    run(f"{SOUP} -g 200 --plot p.svg --checkpoint c")
    assert [row[:2] for row in drawn[1].table().rows] == [(n, soup(n).population) for n in (0, 100, 200)]
    assert "B3/S23 on a 70x40 torus, seed 1" in Path("p.svg").read_text()
    assert "mathdefault" not in Path("p.svg").read_text()


def test_observables_and_log_samples_go_on_after_a_resume(run, refusal):
    start, observe = (
        "--size 70x40 --rule /2/3 --density 0.1,0.3 --seed 1",
        "states,entropy,correlation:2,clusters",
    )
    run(f"{start} -g 7 --stats s.csv --stats-every log:2 --observe {observe} --checkpoint c")
    run("-g 40 --checkpoint c")
    assert "cannot change" in refusal("-g 50 --checkpoint c --stats s.csv --observe entropy")
    run(f"{start} -g 120 --stats s.csv --checkpoint c --plot p.svg --log-axes xy")
    universe = Universe.soup(70, 40, rule="/2/3", density=[0.1, 0.3], seed=1, backend="numpy")
    expected = time_series(universe, 120, "log:2", observe.split(",")).table()
    assert Path("s.csv").read_text().split()[0] == ",".join(expected.columns)
    assert np.allclose(np.loadtxt("s.csv", delimiter=",", skiprows=1), list(expected.rows), 1e-8, 0)
    assert "state_2" in Path("p.svg").read_text() and "mathdefault" not in Path("p.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--observe heat --stats s.csv", "cannot observe"),
        ("--observe correlation:99 --stats s.csv", "at most 70"),
        ("--observe states", "needs --stats"),
        ("--stats s.csv --stats-every log:0", "log:N"),
        ("--plot p.png --log-axes z", "x, y or xy"),
        ("--density 0.1,0.2", "has 1 state, not 2"),
        ("--density 0.6,0.6 --rule /2/3", "more than 1"),
    ],
)
def test_bad_measurements_are_refused(refusal, options, message):
    assert message in refusal(f"--size 70x40 {options}")


def test_the_time_limit_saves_and_says_that_the_run_is_unfinished(run):
    stopped = run(f"{SOUP} -g 1e12 --time-limit 0.05s --checkpoint c", status=75)
    assert stopped["ended_by"] == "time limit"
    assert load("c", backend="numpy").digest == soup(stopped["generation"]).digest


def test_a_time_limit_alone_is_the_goal(run):
    assert run(f"{SOUP} --time-limit 0.05s")["ended_by"] == "time limit"


def test_a_pattern_that_outgrows_memory_is_saved_and_can_go_on(run, capsys, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(reference, "free_host_memory", lambda: 16 * 270**2)
        assert (
            execute(["run", "blinker", "--rule", "B1/S", "-g", "200", "-b", "numpy", "--storage", "dense"])
            == 1
        )
    (folder,) = Path().iterdir()
    assert f"the cells are saved in {folder}" in capsys.readouterr().err
    resumed = run(f"--checkpoint {folder}")
    assert resumed["resumed_from"] > 0
    assert resumed["digest"] == run("blinker --rule B1/S -g 200")["digest"]


def test_settling_and_census_survive_a_resume(run):
    options = "diehard --size 64 --until-settled --census --stats s.csv --stats-every 20 --checkpoint c"
    assert run(f"{options} -g 50")["settled"] is None
    run("diehard --size 64 -g 300 --stats s.csv --stats-every 20 --checkpoint c")
    for _ in range(2):
        result = run(options)
        assert (result["generation"], result["ended_by"], result["census"]) == (130, "settled", {})
        assert result["settled"]["generation"] == 130
        assert generations_in("s.csv") == list(range(0, 130, 20))


@pytest.mark.parametrize(
    "source", ["r-pentomino", "diehard --size 40", "diehard -r B3/S23:T0,40", "diehard -r B3/S23:K40*,40"]
)
@pytest.mark.parametrize("kept_since", ["the first leg", "a later leg"])
def test_a_checkpoint_alone_dates_a_settling_that_it_is_past(run, monkeypatch, source, kept_since):
    unbroken = run(f"{source} --until-settled", backend="cpu")
    with monkeypatch.context() as patch:
        if kept_since == "a later leg":
            patch.setattr(resume, "_MOST_CELLS_KEPT", 0)
        run(f"{source} -g 1500 --checkpoint c", backend="cpu")
    run(f"{source} -g 2000 --checkpoint c", backend="cpu")
    for _ in range(2):
        resumed = run("--checkpoint c --until-settled -g 100000", backend="cpu")
        assert (resumed["settled"], resumed["digest"]) == (unbroken["settled"], unbroken["digest"])
    assert resumed["settled"]["generation"] == (1103 if source == "r-pentomino" else 130)


def test_a_settling_that_cannot_be_dated_is_refused_and_not_stored(run, refusal, monkeypatch):
    monkeypatch.setattr(resume, "_MOST_CELLS_KEPT", 0)
    run("diehard --size 40 -g 300 --checkpoint c")
    assert "name the run's pattern" in refusal("--checkpoint c --until-settled -q")
    assert run("diehard --size 40 --checkpoint c --until-settled")["settled"]["generation"] == 130


def test_a_settling_after_the_checkpoint_needs_no_replay(run, monkeypatch):
    monkeypatch.setattr(resume, "_MOST_CELLS_KEPT", 0)
    run("diehard --size 40 -g 50 --checkpoint c")
    assert run("--checkpoint c --until-settled")["settled"]["generation"] == 130


def test_the_census_is_printed_and_saved(capsys):
    assert execute(["run", "beacon", "--until-settled", "--census-output", "c.csv", "-b", "numpy"]) == 0
    assert "xp2_318c" in capsys.readouterr().out
    assert "xp2_318c" in Path("c.csv").read_text()


@pytest.mark.parametrize("grid", [":T0,0", ":T0,16"])
def test_a_soup_on_an_unbounded_grid_never_wraps_round(run, refusal, grid):
    expected = Universe.soup(16, 16, rule="B3/S23" + grid, seed=3, backend="numpy")
    expected.step(90)
    options = f"--rule B3/S23{grid} --checkpoint saved"
    run(f"{options} --size 16 --seed 3 --generations 40")
    result = run(f"{options} --size 16x16 --generations 90")
    assert (result["bounded"], result["resumed_from"], result["digest"]) == (False, 40, expected.digest)
    assert "of a 16x16 soup" in refusal(f"{options} --size 17x16 --generations 90")
    assert f"on the grid {grid}" in refusal("--checkpoint saved --size 16 --generations 90")
    assert "needs a --size" in refusal(f"--rule B3/S23{grid}")


@pytest.mark.parametrize("option", ["--stats", "--checkpoint"])
def test_a_dash_makes_no_file_of_that_name(refusal, option):
    assert "not -" in refusal(f"{SOUP} {option} -")
