"""Reweighters in the middle of a run. The fixture holds them as 0.3 pickled them, with how 0.3 went on."""

import numpy as np

import weightkit as wk
from tests.data import make
from tests.levels import KeepEasy, Recency, RecentLoss, Temper
from weightkit import rules

DATA = make(n_source=24, n_target=12)
OUTPUTS = np.random.default_rng(0).dirichlet([2, 2], size=(6, len(DATA.y)))
STOPPED_AFTER = 3

SOUND = {
    "no level": [rules.ErrorUpweight(), rules.Clip(0.04)],
    "a level": [KeepEasy()],
    "levels and a factor": [RecentLoss(), Recency(), rules.TargetPreference()],
    "a factor for rows that stay in": [KeepEasy(on="source"), rules.TargetPreference()],
    "a fixed level and a clip": [Recency(), rules.TargetPreference(), rules.Clip(0.04)],
    "a clip that never cut": [RecentLoss(), rules.TargetPreference(), rules.Clip(0.9)],
    "held shares": [rules.ErrorUpweight(), RecentLoss(), rules.HoldShares()],
    "held shares, then a target's weight": [RecentLoss(), rules.HoldShares(), rules.TargetUpweight()],
    "a target's weight": [rules.TargetUpweight(), rules.Clip(0.05)],
}
FAULTY = {
    "a level and a constraint": [KeepEasy(), Temper()],
    "a level, a factor and a constraint": [KeepEasy(), rules.TargetPreference(), Temper()],
}


def started(listed, n_updates=STOPPED_AFTER):
    side = {"age": np.linspace(900, 0, len(DATA.y))}
    options = {"sample_domain": DATA.domain, "side": side, "n_rounds": len(OUTPUTS), "random_state": 0}
    loop = wk.Reweighter(wk.Scheme(listed), None, DATA.y, **options)
    for outputs in OUTPUTS[:n_updates]:
        loop.update(outputs)
    return loop


def weights_to_the_end(loop):
    weights = [loop.weights]
    for outputs in OUTPUTS[len(loop.history) :]:
        loop.update(outputs)
        weights.append(loop.weights)
    return np.array(weights)
