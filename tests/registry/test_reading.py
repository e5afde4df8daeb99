import copy
import json
import math
import sys

import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

import weightkit as wk
from tests.registry.test_round_trip import FIXTURES, Kernel, holder
from weightkit import parts
from weightkit.core import FormatError
from weightkit.registry import Registry, load_scheme, scheme_from_dict, scheme_to_dict
from weightkit.rules import Clip, ErrorUpweight, GapPenalty

REGISTRY = Registry({"test": {"holder": holder()[0]}}, autoload=False)

BY_HAND = """\
# Only what differs from the defaults.
format_version = 1
vote = "equal_vote"
combiner = { class = "last_half", of = "soft_vote" }
trainer = { class = "boosted", scheme = "adaboost" }

[[rules]]
class = "error_upweight"

[[rules]]
class = "gap_penalty"
rho = -1

[[rules]]
class = "gap_penalty"
on = "target"

[[rules]]
class = "weightkit:clip"
as = "cap"
"""


def load(tmp_path, content, name="s.toml"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load_scheme(tmp_path / name, REGISTRY)


@pytest.mark.parametrize("text", [BY_HAND, "\ufeff" + BY_HAND.replace("\n", "\r\n")], ids=["unix", "windows"])
def test_a_file_written_by_hand(text, tmp_path):
    assert load(tmp_path, text, "S.TOML") == wk.Scheme(
        {"error": ErrorUpweight(), "gap": GapPenalty(-1), "gap_2": GapPenalty(on="target"), "cap": Clip()},
        vote=parts.EqualVote(),
        combiner=parts.LastHalf(parts.SoftVote()),
        trainer=wk.Boosted(wk.schemes.adaboost()),
    )


def test_each_formats_own_null_and_infinity_are_read(tmp_path):
    text = '\ufeff{"format_version": 1, "rules": [{"class": "clip", "cap": null}]}'
    assert load(tmp_path, text, "s.json") == wk.Scheme([Clip()])
    scheme = load(tmp_path, 'format_version = 1\nrules = [{class = "holder", value = -inf}]')
    assert scheme.rules["holder"].value == -math.inf


def test_an_inner_scheme_may_be_a_name_with_settings_or_only_slots():
    for inner, expected in [
        ({"class": "gapboost", "gamma_max": 0.1}, wk.schemes.gapboost(gamma_max=0.1)),
        ({"rules": [], "vote": "equal_vote"}, wk.Scheme(vote=parts.EqualVote())),
        ({"vote": "equal_vote"}, wk.Scheme(vote=parts.EqualVote())),
    ]:
        document = {"format_version": 1, "trainer": {"class": "boosted", "scheme": inner}}
        assert scheme_from_dict(document).trainer.scheme == expected


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("rule = []", "no key 'rule'. Did you mean 'rules'"),
        ("[rules.clip]", r"one \[\[rules\]\] table each"),
        ('rules = ["clip", "clpi"]', "rule 2: .*Did you mean 'clip'"),
        ('rules = ["uniform"]', "'uniform' is a part, not a rule"),
        ("rules = [{cap = 0.1}]", "whose 'class' is one"),
        ('rules = [{class = "clip", caps = 0.1}]', "no setting 'caps'. Did you mean 'cap'"),
        ('rules = [{class = "clip", cap = -1}]', "rule 1: .*cap must be a finite number, above 0"),
        ('rules = [{class = "clip", cap = "0.1"}]', "cap: It must be float or None; got '0.1'"),
        ('rules = [{class = "clip", cap = "none"}]', 'Write None as "@none"'),
        ('rules = [{class = "clip", cap = "@null"}]', "'@null' means nothing"),
        ('rules = [{class = "clip", cap = true}]', "got True"),
        ('rules = [{class = "clip", exact = "false"}]', "must be bool"),
        ('rules = [{class = "clip", exact = 1}]', "must be bool"),
        ('rules = [{class = "target_relief", of = 3}]', "must be str"),
        ('rules = [{class = "gap_penalty", on = "tagret"}]', "'source' or 'target'"),
        ('rules = [{class = "clip", as = 3}]', "rule 1: as: It must be"),
        ('rules = [{class = "clip", as = "a__b"}]', "without '__'"),
        ('rules = ["clip", {class = "hold_shares", as = "clip"}]', "2 rules are named 'clip'"),
        ('rules = [{class = "holder", value = 2020-01-01}]', "cannot hold a date"),
        ('rules = [{class = "holder", value = {"@eval" = ["1"]}}]', "holds one list"),
        ('rules = [{class = "holder", value = {"@dict" = [1]}}]', "no valid @dict"),
        ('rules = [{class = "holder", value = {"@array" = ["a"]}}]', "numbers only"),
        ('rules = [{class = "holder"}]', "missing 1 required"),
        ('stop = {class = "after_rounds", n_rounds = 2.5}', "must be int; got 2.5"),
        ('vote = "uniform"', "cannot fill the vote slot"),
        ('combiner = {class = "last_half", of = "never"}', "of: It must be Combiner"),
        ("counterpart = 3", "counterpart: It must be str or None"),
        ("rules = [", "not valid TOML.*end of document"),
    ],
)
def test_a_mistake_is_named_with_its_place(body, message, tmp_path):
    with pytest.raises(FormatError, match=rf"s\.toml: .*{message}"):
        load(tmp_path, f"format_version = 1\n{body}")


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (tuple[str, ...], "abc"),
        (tuple[str, ...], {"a": 1}),
        (tuple[int, int], [1, 2, 3]),
        (list[int], [1.5]),
        (dict[str, int], {"a": "1"}),
        (bytes, 10**12),
        (Kernel, {"width": "1"}),
        (Kernel, {"height": 1.0}),
        ("float", "1"),
        (Kernel | None, "1"),
    ],
)
def test_no_value_is_coerced_to_fit(annotation, value):
    document = {"format_version": 1, "rules": [{"class": "holder", "value": value}]}
    with pytest.raises(FormatError, match="value: It must be"):
        scheme_from_dict(document, holder(annotation)[1])


def test_a_newer_format_is_refused_before_its_content_is_judged():
    with pytest.raises(FormatError, match=r"format version 2, which is newer.*Upgrade weightkit"):
        scheme_from_dict({"format_version": 2, "novelty": True})


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("s.toml", "", "starts with format_version = 1; this one has none"),
        ("s.toml", "format_version = true", "this one has True"),
        ("s.toml", "format_version = 0", "this one has 0"),
        ("s.toml", BY_HAND.encode("utf-16"), "not valid TOML in UTF-8"),
        ("s.json", "[]", "must be a table"),
        ("s.json", '{"rules": [], "rules": []}', "'rules' appears 2 times"),
        ("s.json", " " * 1_000_001, "larger than 1,000,000 bytes"),
        ("s.json", "[" * 100_000, "nested more than 32"),
        ("s.json", "[" * 40 + "]" * 40, "nested more than 32"),
        ("s.toml", "a = " + "[" * 100_000, "nested more than 32"),
        ("s.toml", "a" + ' . a."b"' * 100_000 + " = 1", "nested more than 32"),
        ("s.toml", "format_version = 0x" + "f" * 10_000, "integer of over 128 bits"),
        ("s.json", json.dumps([0] * 100_001), "more than 100,000 values"),
        ("s.json", json.dumps({"format_version": 1, "rules": ["clip"] * 1001}), "the limit is 1,000"),
    ],
    ids=lambda value: repr(value[:24]),
)
def test_a_file_that_is_no_scheme_or_is_beyond_the_limits(name, content, message, tmp_path):
    with pytest.raises(FormatError, match=message):
        load(tmp_path, content, name)


def test_the_limits_are_well_above_real_use():
    scheme = wk.Scheme([Clip()] * 1000)
    for _ in range(10):
        scheme = wk.Scheme(trainer=wk.Boosted(scheme))
    assert scheme_from_dict(scheme_to_dict(scheme)) == scheme


def test_a_document_that_holds_itself_is_refused():
    document = {"format_version": 1}
    document["trainer"] = document["vote"] = document
    with pytest.raises(FormatError, match="limit"):
        scheme_from_dict(document)


def test_a_missing_file(tmp_path):
    with pytest.raises(FormatError, match=r"absent.toml: Cannot read it: No such file"):
        load_scheme(tmp_path / "absent.toml")


@pytest.mark.parametrize("name", ["canary:Rule", "canary.Rule", "canary", "__import__('canary')"])
def test_an_import_path_is_only_an_unknown_name(name, tmp_path, monkeypatch):
    (tmp_path / "canary.py").write_text("class Rule: ...")
    monkeypatch.syspath_prepend(tmp_path)
    for entry in (name, {"class": "holder", "value": {"class": name}}):
        with pytest.raises(FormatError, match="is named"):
            scheme_from_dict({"format_version": 1, "rules": [entry]}, REGISTRY)
    assert "canary" not in sys.modules


STORED = json.loads((FIXTURES / "scheme-v1.json").read_text())
STORED["rules"].append({"class": "holder", "value": {"class": "logistic", "C": 1.0}})
WORDS = st.sampled_from(
    [
        *(component.name for component in REGISTRY.components()),
        *("class", "as", "rules", "of", "scheme", "value", "cap", "on", "vote", "this", "this:s"),
        *("@none", "@nan", "@list", "@set", "@dict", "@array"),
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | WORDS | st.text("a:.@\0", max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=5,
)


def places(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def assert_clear_error_or_valid_scheme(read):
    try:
        scheme = read()
    except FormatError:
        pass
    else:
        assert scheme_to_dict(scheme, REGISTRY)["format_version"] == 1
    assert "this" not in sys.modules


@settings(max_examples=150)
@given(st.integers(0, len(list(places(STORED))) - 1), VALUES, st.none() | WORDS)
def test_fuzzed_documents(position, value, new_key):
    document = copy.deepcopy(STORED)
    container, key = list(places(document))[position]
    container[new_key if new_key and isinstance(container, dict) else key] = value
    assert_clear_error_or_valid_scheme(lambda: scheme_from_dict(document, REGISTRY))


@settings(max_examples=100)
@given(VALUES)
def test_fuzzed_settings(value):
    document = {"format_version": 1, "rules": [{"class": "holder", "value": value}]}
    assert_clear_error_or_valid_scheme(lambda: scheme_from_dict(document, REGISTRY))


@settings(max_examples=100)
@given(st.booleans(), st.integers(0, 1500), st.integers(0, 20), st.binary(max_size=4))
def test_fuzzed_bytes(tmp_path_factory, is_toml, start, length, patch):
    content = (tomli_w.dumps(STORED) if is_toml else json.dumps(STORED)).encode()
    content = content[:start] + patch + content[start + length :]
    name = "fuzzed.toml" if is_toml else "fuzzed.json"
    assert_clear_error_or_valid_scheme(lambda: load(tmp_path_factory.getbasetemp(), content, name))
