"""An audit's page."""

import base64
import re
from html import escape

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import weightkit as wk

N = 120
X = np.random.default_rng(0).normal(size=(N, 2)).round(3)
TRUTH = (X[:, 0] > 0).astype(int)
CHEAP = np.where(np.arange(N) % 6 == 0, 1 - TRUTH, TRUTH)


def checks(truth):
    return [*np.asarray(truth)[:30].tolist(), *[None] * (len(truth) - 30)]


def rows_to_check(page):
    """The cells of the last table's rows."""
    rows = page[page.index("What to check next") :].split("<tr>")[2:]
    return [re.findall(r"<t[hd]\b[^>]*>([^<]*)<", row) for row in rows]


@pytest.fixture
def page_of(tmp_path):
    return lambda found: found.report(tmp_path).read_text("utf-8")


def test_the_page_shows_each_finding_and_keeps_text_as_text(page_of):
    names, markup = np.array(["<i>low</i>", "$mid$", "high & dry"]), "<script>alert(1)</script>"
    truth = np.digitize(X[:, 0], [-0.5, 0.5])
    frame = pd.DataFrame({markup: X[:, 0], "note": markup}, index=[f"<u{n}>" for n in range(N)])
    annotator = np.where(np.arange(N) % 3 == 0, "<em>bo</em>", None)
    cheap = np.where(np.arange(N) % 3 == 0, 0, truth)
    found = wk.audit(frame, names[cheap], checked=checks(names[truth]), annotator=annotator, random_state=0)
    page = page_of(found)
    assert "{:.1%} [{:.1%}, {:.1%}] of the labels are wrong".format(*found.error) in page
    assert f'<td class="name">{escape(names[0])}</td><td class="name">$mid$</td>' in page
    assert f"Worse than the other annotators: {escape('<em>bo</em>')}" in page
    worst = found.rows.query("not checked")["doubt"].idxmax()
    row, label, suggested, _, who, number, note = rows_to_check(page)[0]
    assert [row, label, suggested] == list(map(escape, [worst, *found.rows.loc[worst][:2]]))
    assert (who, float(number), note) == (escape("<em>bo</em>"), frame.loc[worst, markup], escape(markup))
    assert not re.search("<script|<em>|<i>|<u\\d|https?://", page)
    assert "&gt;low&lt;" in base64.b64decode(re.search('base64,([^"]*)', page)[1]).decode()


def test_sound_labels_get_a_page_that_says_so(page_of):
    page = page_of(wk.audit(X, TRUTH, checked=checks(TRUTH), random_state=0))
    assert "<h1>The audit finds no label to correct.</h1>" in page
    assert "mistaken" not in page


def test_a_regression_says_which_way_its_labels_are_off(page_of):
    truth = X[:, 0] - np.median(X[:, 0])
    page = page_of(wk.audit(X, 2 * truth, checked=checks(truth), random_state=0))
    low, high = re.findall(r"on average ([\d.]+) too (\w+)", page)
    assert (low[1], high[1]) == ("low", "high")
    assert float(high[0]) == pytest.approx(np.sort(truth)[-N // 3 :].mean(), abs=0.1)
    assert "about right" in page
    assert "<img" in page


def test_an_item_is_offered_once_and_not_after_a_check(page_of):
    groups = np.tile(np.arange(N // 2), 2)
    cheap = np.where(np.arange(N) % 7 == 0, 1 - TRUTH[groups], TRUTH[groups])
    page = page_of(wk.audit(X[groups], cheap, checked=checks(TRUTH[groups]), groups=groups, random_state=0))
    assert sorted(groups[int(row[0])] for row in rows_to_check(page)) == list(range(30, 60))


@pytest.mark.parametrize(
    ("given", "n_cells"),
    [
        (X, 2),
        (X.tolist(), 2),
        (sparse.csr_matrix(X), 0),
        (np.tile(X, 10), 12),
        ([f"a {['bad', 'good'][each]} film, number {n}" for n, each in enumerate(TRUTH)], 1),
        (pd.DataFrame(X, index=[7] * N).assign(day=pd.Timestamp("2024-03-01")).rename(columns=str), 3),
    ],
    ids=["array", "lists", "sparse", "wide", "texts", "one index"],
)
def test_every_form_of_x_has_a_page(page_of, given, n_cells):
    page = page_of(wk.audit(given, CHEAP, checked=checks(CHEAP), random_state=0))
    assert {len(row) for row in rows_to_check(page)} == {4 + n_cells}
    assert ("12 of the 20 columns" in page) == (n_cells == 12)
