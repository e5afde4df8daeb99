import sys

from tests.cli.sample_table import run


def test_the_demo_shows_the_rules_winning_even_without_lightgbm(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    last_part = run("demo", "--repeats", 1, "--out", tmp_path).partition("Where the rules win")[2]
    assert "libgomp" in last_part
    assert "failed" not in last_part
    table = last_part.partition("\nmethod")[2].splitlines()
    assert table[1].startswith("gradient_gapboost")
