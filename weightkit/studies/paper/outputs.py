"""Running an experiment so that it can resume, and writing and describing its results."""

import io
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import joblib
import pandas as pd

from weightkit.core import FormatError
from weightkit.core.writing import all_or_nothing, write_atomically
from weightkit.studies.paper.protocol import PUBLISHED, Condition, average, measure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@contextmanager
def running(
    conditions: Sequence[Condition], repeats: int, seed: int, n_jobs: int, file: Path | None
) -> Iterator[pd.DataFrame]:
    """Yield the scores, and write them to `file` together with whatever the block writes.

    Until then a folder beside the file keeps the finished fits.
    """
    if file is None:
        yield measure(conditions, repeats, seed, n_jobs=n_jobs, progress=True)
        return
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FormatError(f"Cannot make {file.parent}: {error.strerror}. Choose another --out.") from error
    # Other flags get another folder, so that an abandoned run is in nobody's way.
    settings = [repeats, seed, [(each.n_labelled, *each.methods) for each in conditions]]
    folder = file.with_name(f"{file.stem}-unfinished-{joblib.hash(settings)[:8]}")
    scores = measure(conditions, repeats, seed, n_jobs=n_jobs, out=folder, progress=True)
    with all_or_nothing():
        write_atomically(file, scores.to_csv(index=False, lineterminator="\n"))
        yield scores
    shutil.rmtree(folder)


def describe_table(scores: pd.DataFrame, title: str) -> str:
    """Return one half of Table 2, by task and on average, beside the published errors."""
    ours = scores.pivot_table("error", index="task", columns="method", sort=False)[PUBLISHED.columns]
    published = PUBLISHED.loc[ours.index]
    by_task = ours.map("{:.2f}".format) + published.map(" ({:5.2f})".format)
    means = average(scores, "method").set_axis(["ours", "std. error"], axis="columns").rename_axis(None)
    means["published"] = published.mean().round(2)
    return (
        f"{_warned(scores)}"
        f"{title}: test error in % over {scores['repeat'].nunique()} splits, ours (published)\n\n"
        f"{by_task.rename_axis(index=None, columns=None).to_string()}\n\n"
        f"{title}: mean over the tasks\n\n"
        f"{means.to_string(float_format='{:.2f}'.format, na_rep='')}\n"
    )


def save_figure(scores: pd.DataFrame, figure: "Figure", file: Path) -> str:
    """Write the picture, and return its mean errors as text."""
    picture = io.BytesIO()
    figure.savefig(picture, format="png", dpi=100)
    write_atomically(file, picture.getvalue())
    errors = scores.pivot_table("error", index="method", columns="labelled", sort=False)
    errors = errors.rename(columns=lambda size: f"{100 * size:g}%").rename_axis(
        index=None, columns="labelled"
    )
    return (
        f"{_warned(scores)}"
        "Test error in %, the mean of the six tasks. gapBoost(a, b) has exp(rho_S) = a, exp(rho_T) = b.\n\n"
        f"{errors.to_string(float_format='{:.2f}'.format)}\n\nWrote {file} and {file.with_suffix('.csv')}"
    )


def _warned(scores: pd.DataFrame) -> str:
    count = scores["warned"].sum()
    return f"{count} of {len(scores)} fits warned. They count like the others.\n\n" if count else ""
