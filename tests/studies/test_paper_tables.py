"""The exact signed-rank test, and the tables that go into a paper."""

import itertools
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.studies.test_many_tasks import NAMES, mixed_study, with_scores
from weightkit import TransferWarning
from weightkit.reporting import markup
from weightkit.studies.statistics.across_tasks import signed_rank_test


def test_wilcoxons_test_agrees_with_enumeration_despite_ties_and_zeros():
    assert signed_rank_test(np.array([-1.0, 1, 1, 2, 3, 3, 3])) == (0.0625, 1)
    for differences in np.random.default_rng(0).integers(-2, 5, size=(40, 9)).astype(float):
        nonzero = differences[differences != 0]
        ranks = stats.rankdata(np.abs(nonzero))
        sums = np.array(list(itertools.product([-1, 1], repeat=len(ranks)))) @ ranks
        assert signed_rank_test(differences)[0] == np.mean(np.abs(sums) >= abs(ranks @ np.sign(nonzero)))


@pytest.mark.parametrize(("n", "tolerance"), [(55, 1e-9), (200, 1e-9), (1000, 0.1)])
def test_with_all_sizes_tied_it_is_the_sign_test(n, tolerance):
    wins = n // 2 + int(n**0.5)
    expected = stats.binomtest(wins, n).pvalue
    assert signed_rank_test(np.repeat([1.0, -1.0], [wins, n - wins]))[0] == pytest.approx(
        expected, rel=tolerance
    )


def test_rounding_breaks_no_tie_and_hides_no_zero():
    base = np.array([0.3, 0.1, 0.6, 0.2, 0.4, 0.5, 0.1, 0.1, 0.3])
    scores = np.column_stack([base + np.array([-1, 1, 1, 2, 3, 3, 3, 1, -1]) / 10, base])
    scores[0] = 0.7, 0.8
    assert with_scores(scores, collections=[*range(7), 7, 7]).pairwise["p_value"].tolist() == [0.0625]


@pytest.mark.parametrize(
    ("scoring", "name"), [("neg_brier_score", "Brier score"), ("score", "negated score")]
)
def test_a_loss_is_positive_and_its_lowest_is_bold(scoring, name):
    study = with_scores([[-0.2, -0.1], [0.0, -0.3], [-0.3, -0.2]], scoring=scoring)
    header, _, *rows = study.to_markdown().splitlines()
    assert header == f"| task ({name}, lower is better) | b | a |"
    assert rows[:2] == ["| task 0 | **0.100** | 0.200 |", "| task 1 | 0.300 | **0.000** |"]


def test_a_negative_score_stays_negative():
    assert "| task 0 | **-0.100** | -0.200 |" in with_scores([[-0.1, -0.2]] * 2).to_markdown()


@pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")
def test_scores_have_their_margins_and_only_losses_are_marked():
    study = mixed_study()
    for name, row in zip(study.task_scores.index, study.to_markdown().splitlines()[2:], strict=False):
        score, high = study[name].summary.loc["ours", ["score", "high"]]
        assert f"{abs(score):.3f} ± {high - score:.3f}" in row
        assert ("(mean absolute error, lower is better)" in row) == (score < 0)


def test_what_pdflatex_cannot_set_is_kept_and_named():
    with pytest.warns(TransferWarning, match="cannot set 京 and 北"):
        assert "北京 &" in with_scores([[0.1, 0.2]], task_names=["北京"]).to_latex()


def is_known(character):
    markup._spelt(character, unknown := set())
    return not unknown


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed.")
def test_whatever_gives_no_warning_compiles(tmp_path):
    names = [*NAMES, "Dąbrowa", "age ≥ 65", "Da\u0328browa", "CO₂ in µg/m³", "α-β", "Việt", "“Þórður”", "≥-1"]
    known = [each for each in map(chr, range(0x10000)) if each.isprintable() and is_known(each)]
    names += ["".join(known[start : start + 40]) for start in range(0, len(known), 40)]
    table = markup.latex(pd.DataFrame({"≤": "-1 ± 2"}, pd.Index(names, name="task")))
    preamble = r"\documentclass{article}\usepackage[T1]{fontenc}\begin{document}"
    (tmp_path / "t.tex").write_text(rf"{preamble}{table}\end{{document}}", "utf-8")
    command = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "t.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert done.returncode == 0, done.stdout.decode(errors="replace")
