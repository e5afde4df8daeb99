import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import weightkit as wk
from tests.data import Data
from weightkit.core.domains import read_domains

quietly = pytest.mark.filterwarnings("ignore::weightkit.TransferWarning")


class HalfSource:
    """Takes every other distinct row for the source, since scikit-learn's checks pass no domains."""

    def fit_sample(self, sample):
        X = sample.X.toarray() if sparse.issparse(sample.X) else np.asarray(sample.X)
        ranks = np.unique([repr(row) for row in X.tolist()], return_inverse=True)[1]
        return super().fit_sample(attrs.evolve(sample, domains=read_domains(ranks % 2 - 1)))


def auto(data, *arguments, sample_weight=None, groups=None, time=None, side=None, **settings):
    kind = wk.AutoTransferRegressor if data.y.dtype.kind == "f" else wk.AutoTransferClassifier
    model = kind(*arguments, **{"random_state": 0, **settings})
    return model.fit(data.X, data.y, sample_weight, data.domain, groups, time=time, side=side)


def linear(data, **settings):
    """The linear candidates alone, which are several times quicker than the default kinds."""
    return auto(data, estimator="ridge" if data.y.dtype.kind == "f" else "logistic", **settings)


def wide(seed, n_classes):
    """Thirty columns for thirty target rows, where a faithful source is worth a great deal."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(430, 30))
    signal = X @ rng.normal(size=30) + 0.5 * rng.normal(size=430)
    return Data(X, (signal > 0).astype(int) if n_classes else signal, np.repeat([0, -1], [400, 30]))


def with_source_labels(data, change):
    return data._replace(y=np.r_[change(data.y[data.domain >= 0]), data.y[data.domain < 0]])


def houses(seed=0, n_source=300, n_target=40):
    """A raw table whose price depends on the area, in steps, and on the town. Target houses are larger."""
    rng, n_rows = np.random.default_rng(seed), n_source + n_target
    domain = np.repeat([0, -1], [n_source, n_target])
    area, town = np.exp(rng.normal(4 + (domain < 0), 0.7)), rng.choice(["Ayr", "Rye", "<b>Ely"], n_rows)
    X = pd.DataFrame(
        {
            "<area>": np.where(rng.random(n_rows) < 0.03, np.nan, area),
            "town": town,
            "noise": 1e-9 * rng.normal(size=n_rows),
            "sold": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(365, size=n_rows), "D"),
        }
    )
    price = 3.0 * (area > 120) + 1.5 * (town == "Rye") + 2 * (domain < 0) + 0.3 * rng.normal(size=n_rows)
    return Data(X, price, domain)
