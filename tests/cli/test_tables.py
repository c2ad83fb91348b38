import json

from gpulife.cli import tables

TABLE = tables.Table(("name", "count"), [("=1+1", 12345), ("[red]\x1b", -2), (None, 0.5)])


def test_columns_line_up_and_text_stays_text(capsys):
    tables.show(TABLE)
    assert capsys.readouterr().out.splitlines() == [
        "name     count",
        "=1+1    12,345",
        "[red]?      -2",
        "           0.5",
    ]


def test_a_spreadsheet_runs_nothing(tmp_path):
    tables.save(TABLE, tmp_path / "table.csv")
    assert (tmp_path / "table.csv").read_text() == "name,count\n'=1+1,12345\n[red]\x1b,-2\n,0.5\n"


def test_json_takes_rows_as_they_come(tmp_path):
    for count in (0, 3):
        tables.save(tables.Table(["n"], ([n] for n in range(count))), tmp_path / "table.json")
        assert json.loads((tmp_path / "table.json").read_text()) == [{"n": n} for n in range(count)]
