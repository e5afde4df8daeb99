"""A frame gets the reading and the checks that a file gets."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

import weightkit as wk
from tests.tables.helpers import read, write
from weightkit.estimators.residual.estimators import ResidualTransferRegressor
from weightkit.tables import Schema, TableEncoder
from weightkit.tables.encoding.frames import read_as_fitted
from weightkit.tables.values.cells import Column
from weightkit.tables.values.messages import Messages

N = 60
RNG = np.random.default_rng(0)
AMOUNTS = RNG.uniform(500, 9000, N).round(2)
PRESSURES = RNG.normal(120, 10, N).round(2)
FLAGS = np.arange(N) % 3 == 0
TOWNS = ["Ayr", "Ely", "Rye"] * 20
TIMES = pd.Series(pd.date_range("2024-03-01 09:00", periods=N, freq="29h"))
BIRTHS = pd.Series(pd.date_range("1950-03-13", periods=N, freq="200D"))
DOMAIN = np.repeat([0, -1], N // 2)


def frame(values):
    return pd.DataFrame({"x": values})


def by_encoder(fitted, later):
    return TableEncoder("tree").fit(frame(fitted)).transform(frame(later))


def by_schema(fitted, later):
    schema = read(frame(fitted).assign(ill=[0, 1] * 30, site=["old"] * 30 + ["new"] * 30)).schema
    return schema.read(write(frame(later).assign(other=1), "later.csv"))["x"].to_numpy()


both_ways = pytest.mark.parametrize("later_values", [by_encoder, by_schema])


def written(form, numbers=AMOUNTS, marks=",."):
    return [form.format(number).translate(str.maketrans(",.", marks)) for number in numbers]


@both_ways
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["?", *written("{}")[1:]], [np.nan, *AMOUNTS[1:]]),
        (["?", *AMOUNTS[1:]], [np.nan, *AMOUNTS[1:]]),
        (written("${:,.2f}"), AMOUNTS),
        (written("R${:,.0f}"), AMOUNTS.round()),
        (["₹1,23,456", "₹950"] * 30, [123456, 950] * 30),
        (written("-£{:.2f}"), -AMOUNTS),
        (written("(${:,.2f})"), -AMOUNTS),
        (written("{:.2f} EUR"), AMOUNTS),
        (written(" {:.2f}%"), AMOUNTS),
        (list(map(str, pd.to_timedelta(range(N), "h"))), 3600 * np.arange(N)),
    ],
)
def test_numbers_written_as_text_are_numbers(later_values, cells, expected):
    assert_array_equal(later_values(cells, cells).ravel(), expected)


@pytest.mark.parametrize(("form", "marks"), [("{:,.2f}", ",."), ("{:.2f}", ".,"), ("{:,.2f} €", ".,")])
def test_a_frames_marks_are_found_where_only_one_reading_fits(form, marks):
    cells = written(form, marks=marks)
    assert_array_equal(by_encoder(cells, cells).ravel(), AMOUNTS)


@pytest.mark.parametrize(
    ("cells", "held", "message"),
    [
        (["n.d.", *written("{}")[1:]], "number", "not a number, which counts as missing.*'n.d.'"),
        ([-999, *PRESSURES], "number", "holds -999, far from"),
        (written("{:,.0f}"), "number", "which is read as"),
        (written("R${:,.0f}", marks=".,"), "number", "which is read as"),
        (written("{} kg", np.arange(N) % 30), "category", "remove the unit"),
        ([f"case-{n}" for n in range(N)], "category", "too many different values"),
        (written("{}", np.arange(300) % 25), "number", "whole numbers as text"),
        ([f"{kind}{n}" for kind in ("", "", "V") for n in range(15)] * 9, "category", "count as categories"),
        ([f"{n // 60}:{n % 60:02}" for n in range(200)] * 2, "category", "too many different values"),
        (["01/02/2024", "03/04/2024"] * 30, "category", "day or the month first.*pandas.to_datetime"),
        (pd.Categorical(written("${}")), "category", "amounts that seldom repeat"),
        (TIMES.dt.strftime("%Y-%m-%d %H:%M EST"), "text", "too many different values"),
        (["soon", *TIMES[1:].astype(str)], "date", "not a date"),
        ([f"1-Mar-{year}" for year in range(30, 60)], "date", "years of two digits.*2030 to 2059"),
    ],
)
def test_a_doubtful_reading_gets_one_warning(cells, held, message):
    with pytest.warns(wk.TransferWarning, match=f"Column 'x' .*{message}") as caught:
        encoder = TableEncoder().fit(frame(cells))
    assert (encoder.column_types_, len(caught)) == ([held], 1)


@pytest.mark.parametrize(
    "cells", [["2", "4", "more"] * 20, ["02134", "10001"] * 30, ["1", "7"] * 30, pd.Categorical(AMOUNTS)]
)
def test_codes_stay_categories(cells):
    assert TableEncoder().fit(frame(cells)).column_types_ == ["category"]


SPELLINGS = [FLAGS, FLAGS * 1, FLAGS * 1.0, np.where(FLAGS, "yes", "no"), np.where(FLAGS, "Yes", "NO")]


@both_ways
@pytest.mark.parametrize("fitted", [*SPELLINGS, [*FLAGS[:30].astype(str), *FLAGS[30:] * 1]])
def test_a_flag_is_matched_however_it_is_written(later_values, fitted):
    expected = later_values(fitted, fitted)
    assert len(np.unique(expected)) == 2
    for later in SPELLINGS:
        assert_array_equal(later_values(fitted, later), expected)


@both_ways
@pytest.mark.parametrize(
    ("fitted", "later", "message"),
    [
        (PRESSURES, [12000], "a number far outside"),
        (PRESSURES, [1.2], "a number far outside"),
        (PRESSURES, [*PRESSURES, -999], "a number far outside"),
        (PRESSURES, PRESSURES * 2.54, "a number far outside"),
        (AMOUNTS, AMOUNTS / 1000, "a number far outside"),
        (FLAGS * 1, FLAGS + 1, "a number far outside"),
        (PRESSURES, [*PRESSURES, np.nan], "no value"),
        ([f"seen on ward {n}" for n in range(N)], [f"vu en salle n{n}" for n in range(N)], "text with none"),
        (TOWNS, [None] * N, "no value"),
        (TOWNS, [1, 2, 3] * 20, "an unseen category"),
        (TIMES, TIMES - pd.Timedelta(days=54 * 365), "a date far outside"),
        (TIMES, TIMES.dt.tz_localize("Asia/Tokyo"), "a time zone"),
        (TIMES.dt.tz_localize("Europe/Paris").astype(str), TIMES, "a time with no zone"),
    ],
)
def test_a_column_that_has_drifted_gets_one_warning(later_values, fitted, later, message):
    with pytest.warns(wk.TransferWarning, match=f"'x' has {message}") as caught:
        later_values(fitted, later)
    assert len(caught) == 1


@both_ways
@pytest.mark.parametrize(
    ("fitted", "later"),
    [
        (PRESSURES, PRESSURES + 15),
        (PRESSURES, [200]),
        (PRESSURES, [*np.tile(PRESSURES, 9), np.nan]),
        (TOWNS, ["Wick"]),
        (TOWNS, [*TOWNS, *["Wick"] * 12]),
        (TIMES, TIMES + pd.Timedelta(days=1000)),
    ],
)
def test_an_ordinary_later_table_is_quiet(later_values, fitted, later):
    with warnings.catch_warnings(action="error"):
        assert len(later_values(fitted, later)) == len(later)


@both_ways
def test_times_with_no_zone_are_in_the_fitted_one(later_values):
    zoned = TIMES.dt.tz_localize("Asia/Tokyo")
    assert_array_equal(later_values(zoned, TIMES), later_values(zoned, zoned))


def test_a_polars_frame_keeps_its_zone():
    bare = pl.DataFrame({"x": TIMES.to_numpy()})
    zoned = bare.with_columns(pl.col("x").dt.replace_time_zone("America/New_York"))
    encoder = TableEncoder("tree").fit(zoned)
    assert_array_equal(encoder.transform(bare), encoder.transform(zoned))


@both_ways
def test_a_year_of_two_digits_lies_near_the_fitted_dates(later_values):
    assert_array_equal(later_values(BIRTHS, BIRTHS.dt.strftime("%d-%b-%y")), later_values(BIRTHS, BIRTHS))


def test_text_without_spaces_is_split_into_characters():
    characters = [chr(0x4E00 + n) for n in range(40)]
    X = frame(["".join(RNG.choice(characters, 12)) for _ in range(300)])
    y = X["x"].str.contains(characters[7]).astype(float)
    assert make_pipeline(TableEncoder(), Ridge(0.1)).fit(X[:200], y[:200]).score(X[200:], y[200:]) > 0.6


RAW = pd.DataFrame({"pressure": PRESSURES, "town": TOWNS})
MODELS = [
    wk.AutoTransferRegressor(n_estimators=2, n_folds=2, random_state=0),
    wk.GradientTransferRegressor(n_estimators=2, random_state=0),
    ResidualTransferRegressor(random_state=0),
]


@pytest.mark.parametrize(
    "model", [*MODELS, wk.BoostingRegressor(estimator=make_pipeline(TableEncoder(), Ridge()), n_estimators=3)]
)
def test_an_estimator_warns_once_per_call(model):
    X = RAW.assign(name=[f"case-{n}" for n in range(N)])
    with pytest.warns(wk.TransferWarning) as caught:
        model.fit(X, PRESSURES, sample_domain=DOMAIN)
    assert [str(each.message)[:21] for each in caught] == ["Column 'name' has too"]
    with pytest.warns(wk.TransferWarning, match="'pressure' has a number far outside") as caught:
        model.predict(X.assign(pressure=12000))
    assert [each.filename for each in caught] == [__file__]


def test_a_table_model_warns_once_per_call():
    table = read(RAW.assign(ill=AMOUNTS, site=np.where(DOMAIN, "new", "old")))
    model = wk.TableModel(MODELS[1]).fit(table)
    with pytest.warns(wk.TransferWarning, match="'pressure' has a number far outside") as caught:
        model.predict(RAW.assign(pressure=12000))
    assert len(caught) == 1


def test_the_folds_of_a_study_are_quiet():
    X = RAW.assign(pressure=[*PRESSURES[:-2], 12000, np.nan])
    study = wk.compare({"m": MODELS[1]}, X, AMOUNTS, sample_domain=DOMAIN, n_labelled=10, repeats=3)
    assert not study.fits["warnings"].map(len).any()


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("X", [RAW, RAW[["pressure"]].to_numpy()], ids=["frame", "array"])
def test_pandas_output_changes_no_result(model, X):
    expected = model.fit(X, PRESSURES, sample_domain=DOMAIN).predict(X)
    with config_context(transform_output="pandas"):
        assert_allclose(model.predict(X), expected)
        assert_allclose(model.fit(X, PRESSURES, sample_domain=DOMAIN).predict(X), expected)
        assert isinstance(TableEncoder().fit_transform(X), pd.DataFrame)


@both_ways
@pytest.mark.parametrize("debit", ["({:.2f})", "$({:,.2f})", "({:.2f}) kr", "{:.2f}-", "{:.3f}-", "–{:.2f}"])
def test_a_debit_is_negative(later_values, debit):
    cells = np.where(FLAGS, written(debit), written("{:.2f}"))
    assert_array_equal(later_values(cells, cells).ravel(), np.where(FLAGS, -AMOUNTS, AMOUNTS))


@pytest.mark.parametrize(
    ("form", "marks"),
    [("CHF {:,.2f}", "’."), ("{:,.2f} SEK", " ,"), ("RM{:,.2f}", ",."), ("{:,.2f} TL", ".,")],
)
def test_other_currencies_are_numbers(form, marks):
    cells = written(form, marks=marks)
    assert_array_equal(by_encoder(cells, cells).ravel(), AMOUNTS)


@pytest.mark.parametrize("amounts", [AMOUNTS.round(), AMOUNTS.round() + 1000])
def test_a_point_that_seems_to_mark_thousands_is_read_so(amounts):
    cells = written("{:,.0f} €", amounts, ".,")
    with pytest.warns(wk.TransferWarning, match="which is read as"):
        assert_array_equal(by_encoder(cells, cells).ravel(), amounts)


@pytest.mark.parametrize("placeholder", ["-", "Unknown"])
def test_a_placeholder_among_a_few_numbers_is_missing(placeholder):
    with pytest.warns(wk.TransferWarning, match="counts as missing"):
        later = by_encoder([placeholder, "1", "2.5"] * 20, [2, placeholder])
    assert_array_equal(later.ravel(), [2, np.nan])


@both_ways
def test_letters_are_flags_only_in_pairs(later_values):
    assert len(np.unique(later_values(["Y", "N", "y", "No"] * 15, ["Y", "y", "N", "No"]))) == 2
    assert len(np.unique(later_values(["yes", "no", "N"] * 20, ["yes", "no", "N"]))) == 3


@both_ways
@pytest.mark.parametrize("form", ["%Y%m%d", "%Y-%m", "%Y年%m月%d日"])
def test_other_forms_that_begin_with_the_year_are_read(later_values, form):
    months = pd.Series(pd.date_range("2019-01-01", periods=N, freq="MS"))
    assert_array_equal(later_values(months, months.dt.strftime(form)), later_values(months, months))


def test_staged_predictions_warn_once():
    model = wk.BoostingRegressor(estimator=make_pipeline(TableEncoder(), Ridge()), n_estimators=3)
    model.fit(RAW, PRESSURES, sample_domain=DOMAIN)
    with pytest.warns(wk.TransferWarning, match="'pressure' has a number far outside") as caught:
        stages = list(model.staged_predict(RAW.assign(pressure=12000)))
    assert (len(stages), len(caught)) == (3, 1)


def test_an_encoder_of_release_0_2_takes_text_as_it_comes():
    decomposed = pd.Series(["cafe\u0301 au lait"])
    assert read_as_fitted(decomposed, Column("", "text"), Messages()).tolist() == decomposed.tolist()
    assert read_as_fitted(decomposed, Column("x", "text"), Messages()).tolist() == ["caf\u00e9 au lait"]


def test_two_columns_of_one_name_are_refused():
    twice = RAW.set_axis(["x", "x"], axis="columns")
    for call in (TableEncoder().fit, TableEncoder().fit(RAW).transform):
        with pytest.raises(wk.WeightkitError, match="two columns named 'x'"):
            call(twice)


@pytest.mark.parametrize(
    "nested", [pl.Series([{"a": 1, "b": 2}] * N), pl.Series([[1, 2]] * N), pl.Series(np.ones((N, 2)))]
)
def test_a_column_of_collections_is_refused_unless_it_is_not_needed(nested):
    X = pl.DataFrame({"pressure": PRESSURES, "x": nested})
    with pytest.raises(wk.WeightkitError, match="Column 'x' holds a collection"):
        TableEncoder().fit(X)
    assert_array_equal(Schema((Column("pressure", "number"),)).transform(X)["pressure"], PRESSURES)
