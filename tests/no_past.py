"""The law that a level has no past, for the built-in rules' tests and the plugins' alike."""

import attrs
import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import weightkit as wk
from tests.data import make

DATA = make(n_source=24, n_target=12)
N_ROWS = len(DATA.y)
N_ROUNDS = 4
_SIDE = {"age": np.linspace(900, 0, N_ROWS), "subgroup": np.resize(list("aab"), N_ROWS)}
_OUTPUTS = np.random.default_rng(0).dirichlet([2, 2], size=(N_ROUNDS, N_ROWS))

log_levels = arrays(float, N_ROWS, elements=st.floats(-6, 6) | st.just(-np.inf))
pasts = st.lists(log_levels, min_size=N_ROUNDS - 1, max_size=N_ROUNDS - 1)


@attrs.frozen(eq=False)
class Scripted(wk.rules.Level):
    """Say, in each round, the next of the given log-levels."""

    script: list

    def log_level(self, round, memory):
        return self.script[round.index]


def last_weights(rules, place, script):
    """Return the weights at the end of a run on given outputs, with a scripted level at that place."""
    scheme = wk.Scheme([*rules[:place], Scripted(script), *rules[place:]])
    mass = np.resize([1, 2, 0.5], N_ROWS)
    options = {"sample_domain": DATA.domain, "side": _SIDE, "sample_weight": mass, "random_state": 0}
    # More rounds are planned than run, since a schedule ends on the target alone whatever came before.
    loop = wk.Reweighter(scheme, DATA.X, DATA.y, n_rounds=N_ROUNDS + 2, **options)
    for outputs in _OUTPUTS:
        loop.update(outputs)
    return loop.weights


def assert_no_past(rules, place, past, today):
    after_that_past = last_weights(rules, place, [*past, today])
    after_none = last_weights(rules, place, [*np.zeros((N_ROUNDS - 1, N_ROWS)), today])
    np.testing.assert_allclose(after_that_past, after_none, rtol=1e-5, atol=1e-9)
