from itertools import pairwise

import attrs
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

import weightkit as wk
from tests.data import Data, booster, fit, flipped, make
from weightkit import parts, rules, schemes
from weightkit.core import SchemeError, WeightError
from weightkit.core.sharing import SharedFits

quietly = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")
DATA = make()


@attrs.frozen
class Term(rules.Factor):
    compute: object

    def log_factor(self, round):
        return self.compute(round)


@attrs.frozen
class Projection(rules.Constraint):
    compute: object

    def project(self, log_weights, round):
        return self.compute(log_weights)


@pytest.fixture
def spy():
    """A learner class, and the list of the (X, weights, domains, seed) that its fits received."""
    calls = []

    class Spy(LogisticRegression):
        def fit(self, X, y, sample_weight=None, sample_domain=None):
            calls.append((X, sample_weight, sample_domain, self.random_state))
            return super().fit(X, y, sample_weight)

    return Spy(), calls


@pytest.mark.parametrize(
    ("scheme", "n_sources", "per_round"),
    [
        (schemes.gapboost(), 1, 3),
        (schemes.gapboost_agreement().with_rule("more", rules.Transferability()), 1, 3),
        (schemes.gapboost().with_rule("mask", Term(lambda round: round.fit(DATA.domain < 0).loss)), 1, 3),
        (schemes.gapboost().without("gap"), 1, 1),
        (schemes.gapboost_agreement(0, 0), 1, 1),
        (schemes.gapboost().replace(gap=rules.GapPenalty(strength=0)), 1, 1),
        (schemes.tradaboost(), 1, 1),
        (schemes.transferboost(), 1, 2),
        (schemes.transferboost(), 4, 6),
        (schemes.multisource_tradaboost(), 4, 4),
    ],
)
def test_exact_fit_counts(spy, scheme, n_sources, per_round):
    learner, calls = spy
    fit(scheme, make(n_sources=n_sources), learner, n_estimators=3)
    assert len(calls) == 3 * per_round


@quietly
def test_per_source_fits_predict_the_target_only():
    predicted = []

    class Counting(LogisticRegression):
        def predict(self, X):
            predicted.append(len(X))
            return super().predict(X)

    fit("transferboost", make(0, 400, 10, n_sources=20), Counting(), n_estimators=1)
    assert sum(predicted) == 410 + 21 * 10


def test_a_learner_gets_weights_that_sum_to_its_rows_mass_and_their_domains(spy):
    learner, calls = spy
    mass, domain = np.linspace(0.5, 3, 105), np.where(DATA.domain < 0, -2, 7)
    fit("gapboost", DATA._replace(domain=domain), learner, mass, n_estimators=2)
    for (_, weights, given, _), rows in zip(calls[3:], [domain != 0, domain > 0, domain < 0], strict=True):
        assert weights.sum() == pytest.approx(mass[rows].sum())
        assert_array_equal(given, domain[rows])


@pytest.mark.parametrize("values", [("old", "new"), (-3, 5)])
def test_a_learner_gets_negative_numbers_for_the_target_whatever_its_name(spy, values):
    learner, calls = spy
    fit("pooled", DATA._replace(domain=np.array(values)[DATA.domain]), learner, target_domain=values[1])
    assert_array_equal(calls[0][2], DATA.domain)


def test_weights_may_be_scaled_to_the_effective_size(spy):
    learner, calls = spy
    model = fit(attrs.evolve(schemes.balanced(), trainer=parts.Weighted(effective_size=True)), DATA, learner)
    assert calls[0][1].sum() == pytest.approx(1 / (0.25 / 80 + 0.25 / 25))
    assert model.history_["effective_size"].item() == pytest.approx(calls[0][1].sum())


def test_weights_are_scaled_for_the_trainer_once_for_as_long_as_they_stay():
    seen = []

    class Noting:
        def train(self, request):
            seen.append(request.weights)
            return request.learn(request.weights)

    in_round_three = Term(lambda round: (round.index == 2) * np.log(2) * (DATA.domain < 0))
    scheme = wk.Scheme([rules.TargetUpweight(3.0), in_round_three, rules.Clip(1.0)], trainer=Noting())
    fit(scheme, DATA, n_estimators=5)
    assert [later is earlier for earlier, later in pairwise(seen)] == [True, True, False, True]
    assert_allclose([each.max() / each.min() for each in seen], [3, 3, 3, 6, 6])


def test_a_resample_is_as_large_as_its_rows_and_follows_the_weights(spy):
    learner, calls = spy
    fit(wk.Scheme(initial=parts.TargetShare(0.8), trainer=parts.Resampled()), DATA, learner, n_estimators=20)
    assert all(
        weights.round().sum() == 105 and np.allclose(weights, weights.round()) for _, weights, _, _ in calls
    )
    assert np.mean([weights[domain < 0].sum() / 105 for _, weights, domain, _ in calls]) == pytest.approx(
        0.8, abs=0.03
    )


def test_removing_a_rule_shifts_no_other_seed(spy):
    learner, calls = spy
    fit("gapboost", DATA, learner)
    seeds = [call[3] for call in calls]
    calls.clear()
    fit(attrs.evolve(schemes.gapboost().without("gap"), stop=parts.Never()), DATA, learner)
    assert [call[3] for call in calls] == seeds[::3]
    assert len(set(seeds)) == len(seeds)


def test_a_learners_own_seed_holds_for_the_first_round():
    tree = ExtraTreeClassifier(max_depth=2, random_state=7)
    seeds = [member.random_state for member in fit("gapboost", DATA, tree).estimators_]
    assert seeds[0] == 7
    assert len(set(seeds)) == 6


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        (
            Term(lambda round: np.where(round.index, np.nan, DATA.y)),
            r"round 2, rule 'bad' \(Term\) returned NaN",
        ),
        (Term(lambda round: np.full(105, np.inf)), r"round 1, rule 'bad' .* \+inf"),
        (Term(lambda round: np.zeros((105, 1))), r"rule 'bad' .* shape \(105, 1\)"),
        (Term(lambda round: None), "rule 'bad' .* NoneType"),
        (Term(lambda round: np.full(105, -np.inf)), "rule 'bad' .* every weight to zero"),
        (Projection(lambda log_weights: log_weights[1:]), r"rule 'bad' .* shape \(104,\)"),
        (
            type("Bare", (), {"start": lambda *_: None, "update": lambda _, w, *__: w})(),
            "must return the pair",
        ),
    ],
)
def test_invalid_weights_name_the_rule_and_the_round(rule, message):
    with pytest.raises(WeightError, match=message):
        fit(wk.Scheme({"bad": rule}), DATA)


@pytest.mark.parametrize(
    ("slot", "method", "value", "message"),
    [
        ("vote", "cast", -1.0, "Broken cast -1"),
        ("error", "measure", np.nan, "Broken measured an error of NaN"),
        ("loss", "per_row", np.full(105, 2.0), "Broken must give one loss between 0 and 1"),
        ("initial", "log_weights", np.full(105, np.nan), "Before round 1, Broken returned NaN"),
    ],
)
def test_invalid_parts_are_named(slot, method, value, message):
    with pytest.raises(WeightError, match=message):
        fit(wk.Scheme(**{slot: type("Broken", (), {method: lambda *_: value})()}), DATA)


@pytest.mark.parametrize(
    ("compute", "error", "message"),
    [
        (lambda round: round.term("probe"), SchemeError, "cycle: rule 'probe'.* -> rule 'probe'"),
        (lambda round: round.term("clip"), SchemeError, "not a Factor"),
        (lambda round: round.fit("targets"), SchemeError, "Did you mean 'target'"),
        (lambda round: round.fit(np.ones(3, bool)), SchemeError, "mask of length 105"),
        (lambda round: round.fit([500]), SchemeError, "numbers below 105"),
        (lambda round: setattr(round, "vote", 3), AttributeError, "read-only"),
        (lambda round: round.weights.fill(0), ValueError, "read-only"),
        (lambda round: round.member.loss.fill(0), ValueError, "read-only"),
        (lambda round: round.sample.X.fill(0), ValueError, "read-only"),
        (lambda round: 1 / 0, ZeroDivisionError, "In round 1, rule 'probe'"),
    ],
)
def test_misuse_of_the_round_is_explained(compute, error, message):
    with pytest.raises(error, match=message):
        fit(wk.Scheme({"probe": Term(compute), "clip": rules.Clip()}), DATA)


def test_a_regression_has_no_probabilities():
    with pytest.raises(SchemeError, match="no class probabilities"):
        fit(
            schemes.gapboost_r().with_rule("p", Term(lambda round: round.member.probabilities)),
            make(n_classes=0),
        )


def test_partial_outputs_equal_the_whole():
    def compare(round):
        fit, rows = round.fit("source"), np.array([100, 3, 50])
        partial = fit.loss_on(rows), fit.predictions_on(rows), fit.probabilities_on(rows)
        for part, whole in zip(partial, (fit.loss, fit.predictions, fit.probabilities), strict=True):
            assert_allclose(part, whole[rows])
        return fit.loss_on("all")

    assert fit(wk.Scheme([Term(compare)], loss=parts.ProbabilityLoss()), DATA).history_["moved:term"].all()


def test_a_rule_on_weightless_rows_is_skipped_with_a_warning():
    with pytest.warns(wk.TransferWarning, match="Skipped in some rounds: 'gap', 'target'"):
        model = fit(attrs.evolve(schemes.gapboost(), initial=parts.TargetShare(1)), DATA)
    assert not model.history_["source_share"].any()


def test_state_travels_from_round_to_round():
    class Counter:
        def start(self, sample):
            return 0

        def update(self, log_weights, round, state):
            return log_weights + (state == 2) * DATA.y, state + 1

    assert (fit(wk.Scheme([Counter()]), DATA).history_["moved:counter"] > 0).tolist() == [0, 0, 1, 0, 0, 0]


def test_boosting_stops_only_when_nothing_can_change():
    settled = fit(wk.Scheme([Term(lambda round: np.full(105, 0.3))]), DATA)
    assert (len(settled.estimators_), settled.stop_reason_) == (1, "the weights stopped changing")
    assert len(fit(wk.Scheme([Term(lambda round: (round.index > 3) * DATA.y)]), DATA).estimators_) == 6
    noisy = fit(wk.Scheme([Term(lambda round: round.random("noise").normal(size=105))]), DATA)
    assert len(set(noisy.history_["moved:term"])) == 6


def test_members_at_chance_vote_equally_with_a_warning():
    balanced = Data(DATA.X[:100], np.arange(100) % 2, DATA.domain[:100])
    for name in ("adaboost", "gapboost"):
        with pytest.warns(wk.TransferWarning, match="vote equally"):
            model = fit(name, balanced, DummyClassifier())
        assert model.estimator_weights_.tolist() == [0]
        assert_allclose(model.row_relevance_, 0.01)
        assert not model.predict(DATA.X).any()


@quietly
def test_a_perfect_member_does_not_drown_the_others():
    assert fit("gapboost", DATA, DecisionTreeClassifier()).estimator_weights_[0] == pytest.approx(np.log(51))


def test_a_nested_scheme_of_one_round_is_the_plain_trainer():
    nested = attrs.evolve(
        schemes.gapboost(), trainer=wk.Boosted(schemes.pooled()), loss=parts.ProbabilityLoss()
    )
    plain = attrs.evolve(nested, trainer=parts.Weighted())
    assert_allclose(fit(nested, DATA).sample_weights_, fit(plain, DATA).sample_weights_, rtol=1e-5)


def test_cross_validated_error_is_out_of_fold():
    scheme = wk.Scheme(error=parts.CrossValidatedError(25), vote=parts.EqualVote())
    X, y, _ = DATA
    missed = [
        wk.learners.Logistic().fit(np.delete(X, row, 0), np.delete(y, row)).predict(X[[row]]) != y[row]
        for row in range(80, 105)
    ]
    assert fit(scheme, DATA).estimator_errors_[0] == pytest.approx(np.mean(missed))


def test_the_best_source_of_a_regression_has_the_smallest_residuals():
    X, y, domain = make(n_classes=0, n_sources=2, turn=0)
    scheme = attrs.evolve(schemes.pooled(), member=parts.BestSource())
    model = fit(scheme, Data(X, np.where(domain == 0, -y, y), domain))
    assert_allclose(model.predict(X), wk.learners.Ridge().fit(X[domain != 0], y[domain != 0]).predict(X))


def test_shared_fits_are_computed_once_and_change_nothing(spy):
    learner, calls = spy
    alone = fit(schemes.gapboost(gamma_max=1), DATA, learner)
    calls.clear()
    with SharedFits().active():
        fit(schemes.gapboost().without("clip"), DATA, learner)
        shared = fit(schemes.gapboost(gamma_max=1), DATA, learner)
        assert len(calls) == 18
        fit("gapboost", DATA._replace(y=1 - DATA.y), learner)
        assert len(calls) == 36
    assert_array_equal(shared.sample_weights_, alone.sample_weights_)


def test_shared_fits_forget_beyond_their_capacity_and_accept_any_learner(spy):
    learner, calls = spy
    with SharedFits(capacity=2).active():
        for model in (learner, learner, make_pipeline(FunctionTransformer(lambda X: X), learner)):
            fit("gapboost", DATA, model)
    assert len(calls) == 54


def test_a_subclass_that_overrides_fit_is_not_bypassed():
    fits = []

    class Own(wk.learners.Logistic):
        def fit(self, X, y, sample_weight=None):
            fits.append(len(y))
            return super().fit(X, y, sample_weight)

    fit("gapboost", DATA, Own(), n_estimators=1)
    assert fits == [105, 80, 25]


@pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")
@pytest.mark.parametrize("scheme", ["tradaboost", "multisource_tradaboost"])
def test_boosting_stops_once_rounds_without_a_vote_only_fade_the_source(scheme):
    model = fit(scheme, flipped(), n_estimators=300)
    history = model.history_
    idle = (history["vote"] == 0) & (history.filter(like="moved:").sum(axis=1) < 1e-15)
    assert idle.sum() <= 1


@pytest.mark.parametrize("n_classes", [0, 2])
def test_a_held_out_fold_leaves_the_targets_share_as_it_was(n_classes):
    data, shares = make(n_classes=n_classes), []

    @attrs.frozen
    class Watch:
        def train(self, request):
            shares.append(request.weights[request.rows >= 80].sum() / request.weights.sum())
            return request.learn(request.weights)

    scheme = attrs.evolve(wk.schemes.fixed_share(0.6), trainer=Watch(), error=wk.parts.CrossValidatedError(5))
    fit(scheme, data)
    assert shares == pytest.approx([0.6] * 6)


def test_held_out_folds_keep_groups_whole():
    data, groups, folds = make(), np.arange(105) // 4, []

    @attrs.frozen
    class Watch(wk.rules.Factor):
        def log_factor(self, round):
            folds.extend((fold, without.rows) for fold, without in round.held_out("all", 3))
            return np.zeros(105)

    groups[0] = groups[-1]
    booster(wk.Scheme([Watch()]), data).fit(data.X, data.y, sample_domain=data.domain, groups=groups)
    assert [set(groups[fold]) & set(groups[rows]) for fold, rows in folds] == [set()] * 3


def test_shared_fits_go_by_the_rows_values_and_not_their_address():
    data = make()
    with SharedFits().active():
        first = fit("pooled", data._replace(X=data.X.copy()))
        assert fit("pooled", data).estimators_[0] is first.estimators_[0]
        data.X[:] *= -1
        assert fit("pooled", data).estimators_[0].coef_ == pytest.approx(-first.estimators_[0].coef_)
