import dataclasses
import enum
import json
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import attrs
import numpy as np
import pytest
from hypothesis import given
from sklearn.neural_network import MLPClassifier

import weightkit as wk
from weightkit import parts
from weightkit.core import FormatError
from weightkit.registry import Registry, load_scheme, save_scheme, scheme_from_dict, scheme_to_dict
from weightkit.rules import Clip, Constraint, ErrorUpweight, GapPenalty
from weightkit.testing import strategies

FIXTURES = Path(__file__).parents[1] / "fixtures"
either_suffix = pytest.mark.parametrize("suffix", [".toml", ".json"])


class Colour(enum.Enum):
    RED = "red"


class Size(enum.StrEnum):
    BIG = "big"


@attrs.frozen
class Kernel:
    width: float = 1.0


def holder(annotation=Any, **field):
    """Return a rule class with one setting, and a registry that has it."""

    @attrs.frozen
    class Holder(Constraint):
        value: annotation = attrs.field(**field)

        def project(self, log_weights, round):
            return log_weights

    return Holder, Registry({"test": {"holder": Holder, "mlp": MLPClassifier}}, autoload=False)


def read_back(rule, registry, path):
    save_scheme(wk.Scheme([rule]), path, registry)
    (copy,) = load_scheme(path, registry).rules.values()
    return copy


@either_suffix
def test_every_built_in_scheme_round_trips(suffix, tmp_path):
    for name in wk.schemes.__all__:
        scheme = getattr(wk.schemes, name)()
        save_scheme(scheme, tmp_path / f"{name}{suffix}")
        copy = load_scheme(str(tmp_path / f"{name}{suffix}"))
        assert (copy, copy.counterpart) == (scheme, scheme.counterpart)


@given(strategies.schemes(), strategies.schemes())
def test_any_scheme_round_trips(tmp_path_factory, outer, inner):
    scheme = attrs.evolve(outer, trainer=wk.Boosted(inner, 3))
    for name in ("any.toml", "any.json"):
        path = tmp_path_factory.getbasetemp() / name
        save_scheme(scheme, path)
        assert load_scheme(path) == scheme


def test_order_and_odd_names_survive_sorted_keys():
    scheme = wk.Scheme({"z é\n": Clip(), "@none": GapPenalty(), "a.b": ErrorUpweight()})
    text = json.dumps(scheme_to_dict(scheme), sort_keys=True, allow_nan=False)
    assert list(scheme_from_dict(json.loads(text)).rules.items()) == list(scheme.rules.items())


@either_suffix
@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        *[(Any, value) for value in (None, math.inf, -math.inf, math.nan, -0.0, 5e-324, 2**63 + 1, True)],
        *[(Any, value) for value in ("@none", "@", "@@x", "none", "", "gapboost")],
        *[(Any, value) for value in ((), (1, (None, "a")), [1, [2.5]], frozenset({1, 2}), {}, {"a": (1,)})],
        *[(Any, {key: 1.5}) for key in (0, "class", "rules", "@list", (1, 2))],
        (Any, parts.LastHalf(parts.SoftVote())),
        (Any, (Clip(), wk.schemes.tradaboost())),
        (float, 1),
        (float | None, None),
        (int | str, "3"),
        (tuple[float, ...], (1.0, math.inf)),
        (tuple[int, str], (1, "a")),
        (tuple, (1, "a")),
        (list[float], [0.5]),
        (Sequence[int], (1, 2)),
        (Sequence[int], [1, 2]),
        (Mapping[str, float], {"books": 0.5}),
        (Colour, Colour.RED),
        (Size, Size.BIG),
        (Kernel, Kernel(2.0)),
        (Kernel | None, Kernel(2.0)),
        (wk.core.Rule | Literal["auto"], "auto"),
        ("tuple[float, ...] | None", (1.5,)),
        ("KnownToTypeCheckersOnly", 3),
    ],
    ids=repr,
)
def test_a_value_comes_back_exactly(annotation, value, suffix, tmp_path):
    Holder, registry = holder(annotation)
    assert repr(read_back(Holder(value), registry, tmp_path / f"s{suffix}").value) == repr(value)


def test_numpy_scalars_become_plain_numbers(tmp_path):
    scheme = wk.Scheme(
        {
            np.str_("clip"): Clip(np.float32(0.1), np.True_),
            "gap": GapPenalty(np.float64(-1), on=np.str_("all")),
        },
        stop=parts.AfterRounds(np.int64(3)),
    )
    save_scheme(scheme, tmp_path / "s.toml")
    assert load_scheme(tmp_path / "s.toml") == scheme
    assert load_scheme(tmp_path / "s.toml").rules["clip"].cap == float(np.float32(0.1))


def test_an_array_comes_back_as_one(tmp_path):
    Holder, registry = holder(np.ndarray)
    array = np.array([[1.0, np.inf], [np.nan, 2.0]])
    np.testing.assert_array_equal(
        read_back(Holder(array), registry, tmp_path / "s.toml").value, array, strict=True
    )


@either_suffix
def test_a_registered_learner_held_by_a_rule_keeps_its_parameters(suffix, tmp_path):
    Holder, registry = holder()
    for learner in (wk.learners.Logistic(C=0.3), MLPClassifier((3, 2), random_state=1)):
        copy = read_back(Holder(learner), registry, tmp_path / f"s{suffix}").value
        assert (type(copy), copy.get_params()) == (type(learner), learner.get_params())


def test_dataclasses_plain_classes_and_private_fields(tmp_path):
    @dataclasses.dataclass(frozen=True)
    class Data:
        name: str = "a"

        def cast(self, round): ...

    class Plain:
        def __init__(self, use=1):
            self.use = use

        def measure(self, round): ...

    @attrs.frozen
    class Private:
        _limit: int = 1
        twice: int = attrs.field(init=False, default=attrs.Factory(lambda self: 2 * self._limit, True))

        def check(self, round, settled): ...

    registry = Registry({"test": {"data": Data, "plain": Plain, "private": Private}}, autoload=False)
    save_scheme(wk.Scheme(vote=Data("b"), error=Plain(2), stop=Private(3)), tmp_path / "s.toml", registry)
    copy = load_scheme(tmp_path / "s.toml", registry)
    assert (copy.vote.name, copy.error.use, copy.stop.twice) == ("b", 2, 6)


def test_a_default_is_valid_whatever_its_annotation():
    Holder, registry = holder(float, default=None)
    scheme = wk.Scheme([Holder()])
    assert scheme_from_dict(scheme_to_dict(scheme, registry), registry) == scheme


def test_a_later_default_cannot_alter_a_stored_scheme():
    for default in (None, 0.5):
        Old, old_registry = holder(float | None, default=default)
        document = scheme_to_dict(wk.Scheme([Old()]), old_registry)
        assert document["rules"][0]["class"] == "test:holder"
        assert (
            scheme_from_dict(document, holder(float | None, default=9.0)[1]).rules["holder"].value == default
        )


@pytest.mark.parametrize(
    ("annotation", "field", "value", "message"),
    [
        (Any, {}, np.tanh, "cannot hold <ufunc"),
        (Any, {}, Colour.RED, "would read back as 'red'"),
        (Any, {}, Kernel(), "would read back as"),
        (int, {}, 0.5, "must be int; got 0.5"),
        (list[int], {}, (1, 2), r"would read back as \[1, 2\]"),
        (Any, {"converter": lambda value: 2 * value}, 1, "2 would read back as 4"),
        (Any, {"converter": lambda value: np.append(value, 0)}, [1], "would read back as"),
    ],
)
def test_what_would_not_read_back_is_refused_when_saving(annotation, field, value, message):
    Holder, registry = holder(annotation, **field)
    with pytest.raises(FormatError, match=f"Cannot store the scheme: .*value: .*{message}"):
        scheme_to_dict(wk.Scheme([Holder(value)]), registry)


def test_an_unregistered_class_is_refused_with_the_cure():
    with pytest.raises(FormatError, match=r"rule 'holder': Holder is not registered.*Registry\("):
        scheme_to_dict(wk.Scheme([holder()[0](1)]))


def test_a_class_that_hides_its_arguments_is_refused():
    class Hides:
        def __init__(self, size=1):
            self._size = size

        def cast(self, round): ...

    with pytest.raises(FormatError, match="does not keep its argument 'size'"):
        scheme_to_dict(wk.Scheme(vote=Hides()), Registry({"test": {"hides": Hides}}))


def test_only_a_scheme_can_be_stored():
    with pytest.raises(FormatError, match="Expected a Scheme"):
        scheme_to_dict(wk.BoostingClassifier())


@pytest.mark.parametrize("depth", [40, 2000])
def test_a_scheme_too_deep_to_read_is_not_written(depth):
    combiner = parts.WeightedVote()
    for _ in range(depth):
        combiner = parts.LastHalf(combiner)
    with pytest.raises(FormatError, match="nested more than 32 levels"):
        scheme_to_dict(wk.Scheme(combiner=combiner))


@either_suffix
def test_files_of_format_1_still_open(suffix):
    inner = attrs.evolve(wk.schemes.tradaboost(), combiner=parts.LastHalf(parts.SoftVote()))
    expected = attrs.evolve(
        wk.schemes.gapboost(-1.0, -0.25), initial=parts.TargetShare(0.3), trainer=wk.Boosted(inner, 3)
    )
    scheme = load_scheme(FIXTURES / f"scheme-v1{suffix}")
    assert (scheme, scheme.counterpart) == (expected, "gapboost_r")


def test_a_failed_write_leaves_the_earlier_file_whole(tmp_path, monkeypatch):
    path = tmp_path / "s.toml"
    save_scheme(wk.schemes.gapboost(), path)

    def full_disk(descriptor):
        raise OSError(28, "No space left on device")

    with pytest.raises(FormatError, match="not registered"):
        save_scheme(wk.Scheme([holder()[0](1)]), path)
    with pytest.raises(FormatError, match="surrogates"):
        save_scheme(wk.Scheme({"\ud800": Clip()}), path)
    with pytest.raises(FormatError, match="larger than"):
        save_scheme(wk.Scheme({"x" * 1_000_000: Clip()}), path)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(FormatError, match="No space left"):
        save_scheme(wk.schemes.adaboost(), path)
    assert load_scheme(path) == wk.schemes.gapboost()
    assert list(tmp_path.iterdir()) == [path]


def test_saving_keeps_permissions_and_links(tmp_path):
    real, link, usual = tmp_path / "real.toml", tmp_path / "link.toml", tmp_path / "usual"
    usual.touch()
    save_scheme(wk.schemes.gapboost(), real)
    assert real.stat().st_mode == usual.stat().st_mode
    real.chmod(0o600)
    link.symlink_to(real)
    save_scheme(wk.schemes.adaboost(), link)
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o600
    assert load_scheme(real) == wk.schemes.adaboost()


@pytest.mark.parametrize(("name", "message"), [("s.yaml", ".toml or .json"), ("no/s.json", "folder exists")])
def test_a_bad_path_is_refused(name, message, tmp_path):
    with pytest.raises(FormatError, match=message):
        save_scheme(wk.Scheme(), tmp_path / name)
