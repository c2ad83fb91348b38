import json

from gpulife.backends import cuda_problem
from gpulife.cli import execute


def test_each_backend_is_proved_or_explained(capsys):
    assert execute(["info", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["backends"]["cpu"]["works"] and found["backends"][found["auto"]]["works"]
    assert (cuda_problem() or "") in found["backends"]["cuda"]["detail"]
    assert execute(["info", "--backend", "cuda"]) == (1 if cuda_problem() else 0)
    assert found["backends"]["cpu"]["detail"] in capsys.readouterr().out


def test_a_rule_is_explained(capsys):
    assert execute(["info", "23/3", "--backend", "cpu"]) == 0
    lines = [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]
    assert lines[:3] == ["rule B3/S23", "anti-rule B0123478/S01234678", "states 2"]
    assert "born with 3 live neighbours" in " ".join(lines)


def test_the_generated_source_is_printed_alone(capsys):
    assert execute(["info", "/2/3", "--backend", "cpu", "--source", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["states"], facts["anti_rule"]) == (3, None)
    assert facts["gates"] > 0
    assert execute(["info", "/2/3", "--backend", "cpu", "--source"]) == 0
    assert capsys.readouterr().out == facts["source"] + "\n"
    assert execute(["info", "/2/3", "--backend", "numpy", "--source"]) == 1
