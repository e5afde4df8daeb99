"""``weightkit demo``: a first tour, on data that is generated or already installed."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from weightkit.cli.flags import Repeats, Seed, option
from weightkit.cli.outputs import check_study_folder
from weightkit.cli.printing import echo, echo_study_files, silencing_study_warnings

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from weightkit.datasets import Dataset

_PUBLISHED = ("adaboost", "tradaboost", "transferboost", "gapboost", "gapboost_agreement")
_DIGITS = (
    "Telling odd handwritten digits from even ones.\n"
    "The source's digits lean to the left, and the target's to the right."
)
_TRACE = "The trace of one fit, with a fifth of the source's labels made wrong"
_FAULT = (
    "A generated regression, made to suit the gap rule: the source's instrument reads 0 whenever\n"
    "one input is high, and nothing marks those rows. The rules now steer gradient boosting."
)
_NEXT = (
    "Where a scheme helps:  weightkit bench gradient_gapboost\n"
    "On your own table:     weightkit compare TABLE --label COLUMN --domain COLUMN --target NAME\n"
    "A model to keep:       weightkit fit TABLE --label COLUMN --domain COLUMN --target NAME --out MODEL"
)


def demo(
    out: Annotated[Path, option("DIR", "Where to save the ablation.")] = Path("weightkit-demo"),
    repeats: Repeats = 10,
    seed: Seed = 0,
) -> None:
    """Compose and ablate gapBoost, then see where the rules lose to plain models and where they win."""
    from weightkit import BoostingClassifier, ablate, compare, datasets, schemes
    from weightkit.core.writing import all_or_nothing
    from weightkit.studies.running import storage

    check_study_folder(out, [])
    settings: dict[str, Any] = {"n_labelled": 50, "repeats": repeats, "random_state": seed}
    digits = datasets.load_demo()
    on_digits = {"X": digits.X, "y": digits.y, "sample_domain": digits.sample_domain, **settings}
    with silencing_study_warnings():
        echo("1. Compose. An algorithm is a list of rules that move the rows' weights. This is gapBoost:\n")
        echo(str(schemes.gapboost()), "\n2. Ablate. Which of those rules earn their place?\n", _DIGITS, "")
        ablation = ablate(BoostingClassifier("gapboost"), notes=_DIGITS, **on_digits)
        echo(str(ablation))
        echo("\n3. The limits. On a sound source like that one, a plain model is hard to beat.\n")
        echo(str(compare({name: BoostingClassifier(name) for name in _PUBLISHED}, **on_digits)))
        echo("\n4. Where the rules win: a source that is partly wrong.\n", _FAULT, "")
        _compare_on_a_faulty_source(settings)
        figures = {_TRACE: _draw_trace(digits, settings["n_labelled"], seed)}
    storage.make_folder(out)
    with all_or_nothing():
        ablation.report(out / "report.html", figures=figures)  # First, since only this file is held back.
        ablation.save(out)
    echo_study_files(out)
    echo("", _NEXT)


def _draw_trace(digits: "Dataset", n_labelled: int, seed: int) -> "Figure":
    """Draw what each of gapBoost's rules does to wrong labels, to right ones and to the target."""
    import numpy as np
    from matplotlib.figure import Figure

    from weightkit import BoostingClassifier
    from weightkit.model_selection import TargetShuffleSplit

    splitter = TargetShuffleSplit(digits.sample_domain, 1, n_labelled=n_labelled, random_state=seed)
    train, _ = next(splitter.split())
    X, y, is_target = digits.X[train], digits.y[train], digits.is_target[train]
    is_wrong = ~is_target & (np.random.default_rng(seed).random(len(y)) < 0.2)
    model = BoostingClassifier("gapboost", keep_weights=True, random_state=seed)
    model.fit(X, np.where(is_wrong, 1 - y, y), sample_domain=np.where(is_target, "target", "source"))
    kinds = np.select([is_target, is_wrong], ["target", "source, wrong label"], "source, right label")
    return model.trace_.plot(kinds, Figure())


def _compare_on_a_faulty_source(settings: dict[str, Any]) -> None:
    import numpy as np
    from sklearn.datasets import make_friedman1
    from sklearn.tree import DecisionTreeRegressor

    from weightkit import GradientTransferRegressor, compare
    from weightkit.core import DependencyError
    from weightkit.learners.tree_growing import load_lightgbm

    X, y = make_friedman1(1500, noise=1.0, random_state=0)
    domain = np.repeat(["source", "target"], [1000, 500])
    y[(domain == "source") & (X[:, 3] > 0.7)] = 0
    model = GradientTransferRegressor("gradient_gapboost", n_estimators=40, learning_rate=0.25)
    try:
        load_lightgbm()
    except DependencyError as error:
        echo(f"{error}\nThis demo goes on with scikit-learn's slower trees, on fewer splits.\n")
        settings = settings | {"repeats": (settings["repeats"] + 1) // 2}
        model.set_params(
            estimator=DecisionTreeRegressor(max_leaf_nodes=8, min_samples_leaf=8, max_features=0.5)
        )
    models = {"gradient_gapboost": model, "without gap": model.with_scheme(model.get_scheme().without("gap"))}
    echo(str(compare(models, X, y, sample_domain=domain, **settings)))
