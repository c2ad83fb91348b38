import csv
import json

from gpulife.cli import execute


def test_a_spaceship(capsys):
    assert execute(["identify", "glider"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "spaceship, period 4, moving at c/4 diagonal",
        "name        glider",
        "apgcode     xq4_153",
        "population  5",
        "works in    B3/S23 to B3678/S0235678",
    ]


def test_a_methuselah_as_json_and_csv(capsys, tmp_path):
    assert execute(["identify", "r-pentomino", "--json", "--census-output", str(tmp_path / "ash.csv")]) == 0
    record = json.loads(capsys.readouterr().out)
    assert (record["kind"], record["generations"], record["census"]["xq4_153"]) == ("settles", 1103, 6)
    with (tmp_path / "ash.csv").open() as file:
        assert {row["apgcode"]: int(row["count"]) for row in csv.DictReader(file)} == record["census"]


def test_a_census_as_a_table_and_a_chart(capsys, tmp_path):
    assert execute(["identify", "r-pentomino", "--census-output", str(tmp_path / "ash.svg")]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert ["8", "32.00%", "block", "xs4_33"] in [line.split() for line in lines]
    assert lines[-1] == "25 objects of 7 kinds"
    assert "beehive" in (tmp_path / "ash.svg").read_text()


def test_a_file_that_cannot_be_written_is_refused_first(capsys, tmp_path):
    assert execute(["identify", "glider", "--census-output", str(tmp_path / "ash.txt")]) == 1
    out, error = capsys.readouterr()
    assert not out and ".csv" in error
