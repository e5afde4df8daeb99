import copy
import pickle

import attrs
import pytest

import weightkit as wk
from weightkit import parts, rules, schemes
from weightkit.core import SchemeError
from weightkit.rules import Clip, ErrorUpweight, GapPenalty, SourceDecay, TargetRelief


def test_a_list_of_the_four_rules_is_gapboost():
    assert wk.Scheme([ErrorUpweight(), GapPenalty(), TargetRelief(), Clip()]) == schemes.gapboost()


def test_names_come_from_the_classes():
    assert list(wk.Scheme([SourceDecay(), Clip(), Clip(0.1)]).rules) == ["source_decay", "clip", "clip_2"]


def test_a_scheme_is_a_frozen_value_whose_order_counts():
    scheme = schemes.gapboost()
    assert len({scheme, copy.deepcopy(scheme), pickle.loads(pickle.dumps(scheme))}) == 1
    assert scheme != wk.Scheme(dict(reversed(list(scheme.rules.items()))))
    with pytest.raises(TypeError):
        scheme.rules["clip"] = Clip(0.1)
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        scheme.vote = parts.EqualVote()


def test_edits_keep_the_order():
    scheme = (
        schemes.gapboost()
        .without("target")
        .replace(error=SourceDecay())
        .with_rule("x", Clip(1), before="gap")
    )
    assert scheme.rules == {"error": SourceDecay(), "x": Clip(1), "gap": GapPenalty(), "clip": Clip()}
    assert repr(scheme.rules).startswith("{'error': SourceDecay")


@pytest.mark.parametrize("name", schemes.__all__)
@pytest.mark.parametrize("write", [repr, str])
def test_a_scheme_prints_as_the_code_that_builds_it(name, write):
    scheme = getattr(schemes, name)()
    assert eval(write(scheme), {**vars(rules), **vars(parts), **vars(wk)}) == scheme


@pytest.mark.parametrize("name", schemes.__all__)
def test_a_counterpart_suits_the_other_task(name):
    scheme = wk.Registry(autoload=False).scheme(name)
    other = wk.Registry(autoload=False).scheme(scheme.counterpart or name)
    assert scheme.tasks | other.tasks == {"classification", "regression"}


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: wk.Scheme(Clip()), "mapping from name to rule"),
        (lambda: wk.Scheme([Clip]), r"Call it: Clip\(\)"),
        (lambda: wk.Scheme([len]), "not a rule"),
        (lambda: wk.Scheme({"a__b": Clip()}), "without '__'"),
        (lambda: wk.Scheme(vote=parts.EqualVote), r"Call it: EqualVote\(\)"),
        (lambda: wk.Scheme(combiner=parts.Never()), "define weigh and combine"),
        (lambda: schemes.gapboost().without("gaps"), "Did you mean 'gap'"),
        (lambda: schemes.gapboost().replace(new=Clip()), "use with_rule"),
        (lambda: schemes.gapboost().with_rule("clip", Clip()), "already has"),
        (lambda: schemes.gapboost(rho_target=0.5), "use gapboost_agreement"),
        (lambda: schemes.gapboost_agreement(rho_target=-0.5), "use gapboost"),
        (lambda: GapPenalty(0.5), "GapPenalty's rho must be a finite number, at most 0"),
        (lambda: Clip(float("nan")), "Clip's cap"),
        (lambda: ErrorUpweight(on="sources"), "Did you mean 'source'"),
        (lambda: parts.TargetShare(2), "at least 0 and at most 1"),
    ],
)
def test_mistakes_name_their_cure(build, message):
    with pytest.raises(SchemeError, match=message):
        build()
