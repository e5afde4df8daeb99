"""``weightkit demo``: a first study, on data that is already installed."""

from pathlib import Path
from typing import Annotated, Any

import typer

from weightkit.cli.options import Repeats, Seed
from weightkit.cli.results import troubles_told_once, write_report

_SCHEMES = ("adaboost", "tradaboost", "transferboost", "gapboost", "gapboost_agreement")
_LABELLED = 50
_ABOUT = (
    "Telling odd handwritten digits from even ones.\n"
    "The source's digits lean to the left, and the target's to the right."
)


def demo(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to save the ablation.")] = Path(
        "weightkit-demo"
    ),
    repeats: Repeats = 10,
    seed: Seed = 0,
) -> None:
    """Compare five schemes with the plain baselines on a bundled task, then ablate gapBoost."""
    from weightkit.datasets import load_demo
    from weightkit.estimators import BoostingClassifier
    from weightkit.studies import ablate, compare

    data = load_demo()
    shared: dict[str, Any] = {
        "sample_domain": data.sample_domain,
        "n_labelled": _LABELLED,
        "repeats": repeats,
        "random_state": seed,
    }
    models = {name: BoostingClassifier(name) for name in _SCHEMES}
    with troubles_told_once():
        typer.echo(f"{_ABOUT}\n\n1. Does transfer help?\n")
        typer.echo(compare(models, data.X, data.y, **shared))
        typer.echo("\n2. Which of gapBoost's four rules earn their place?\n")
        study = ablate(models["gapboost"], data.X, data.y, notes=_ABOUT, **shared)
    typer.echo(study)
    write_report(study, study.save(out))
    typer.echo("\nOn your own table: weightkit ablate TABLE --label COLUMN --domain COLUMN --target NAME")
