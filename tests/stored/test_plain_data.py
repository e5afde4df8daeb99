"""New pickles of reweighters and studies name no class of the engine or of the studies' insides."""

import io
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

import weightkit as wk
from tests.stored import reweighters, things
from tests.studies.helpers import assert_same
from weightkit import rules

COMPONENTS = ("weightkit.rules.", "weightkit.parts.", "weightkit.learners.", "weightkit.scheme.")
SCHEMES = reweighters.SOUND | reweighters.FAULTY


def reloaded(thing):
    """Return the thing after a trip through a pickle, and the names of weightkit's that the pickle holds."""
    named = set()

    class Listing(pickle.Unpickler):
        def find_class(self, module, name):
            if module.startswith("weightkit"):
                named.add(f"{module}.{name}")
            return super().find_class(module, name)

    return Listing(io.BytesIO(pickle.dumps(thing))).load(), named


def path_of(kind):
    return f"{kind.__module__}.{kind.__name__}"


def assert_goes_on_exactly(loop, outputs):
    """A copy that is pickled before every update keeps up with the loop, to the last bit."""
    copy = loop
    for each in outputs:
        copy, named = reloaded(copy)
        assert {name for name in named if not name.startswith(COMPONENTS)} == {path_of(wk.Reweighter)}
        loop.update(each)
        copy.update(each)
        assert_array_equal(copy.weights, loop.weights)
    assert_frame_equal(copy.history, loop.history, check_exact=True)
    np.testing.assert_equal(copy.rule_states, loop.rule_states)


@pytest.mark.parametrize("name", SCHEMES)
def test_a_reweighter_with_levels_and_constraints_goes_on_exactly(name):
    assert_goes_on_exactly(reweighters.started(SCHEMES[name], 0), reweighters.OUTPUTS)


def test_a_reweighter_that_fits_learners_goes_on_exactly():
    loop = wk.Reweighter(
        wk.Scheme([rules.LabelTrust(), *wk.schemes.gapboost().rules.values()]),
        things.X,
        things.TWO,
        sample_domain=things.DOMAIN,
        side={"first_label": things.CHEAP},
        sample_weight=np.arange(90) % 5,
        groups=np.arange(90) // 2,
        shrinkage=0.5,
        n_rounds=3,
    )
    assert_goes_on_exactly(loop, [things.GUESSES, things.GUESSES[::-1], things.GUESSES])


class Counting(wk.Reweighter):
    def __init__(self):
        super().__init__(wk.Scheme([rules.ErrorUpweight()]), None, [0, 1], n_rounds=2)
        self.step = 7


def test_a_subclass_keeps_its_own_attributes():
    assert reloaded(Counting())[0].step == 7


@pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")
@pytest.mark.parametrize("name", ["study-ablation", "study-of-tasks", "shift-map"])
def test_a_study_names_its_own_class_alone(name):
    study = things.THINGS[name]()
    text = str(study)  # What is worked out for it must stay out of the pickle.
    loaded, named = reloaded(study)
    assert named == {path_of(type(study))}
    assert str(loaded) == text
    if name != "shift-map":
        assert_same(loaded, study)
        assert_frame_equal(loaded.fits, study.fits)
