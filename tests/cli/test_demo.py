import sys

from weightkit.cli.demo import _compare_on_a_faulty_source


def test_without_lightgbm_the_demo_names_the_cure_and_goes_on(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    _compare_on_a_faulty_source({"n_labelled": 50, "repeats": 1})
    output = capsys.readouterr().out
    assert "libgomp" in output
    rows = output.partition("\nmethod")[2].splitlines()[1:6]
    scores = {row.split()[0]: float(row[18:24]) for row in rows}
    assert scores["gradient_gapboost"] > scores["target_only"] > 0
