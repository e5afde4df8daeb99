"""The model of wrong labels: evidence in, each row's posterior of its true label out.

The model ranks and proposes, and the checks judge. `Evidence` holds what is known before any row is checked,
and is the costly part. `label_posterior` is cheap, so folds of the checked rows can share one `Evidence`.
Read `model` first. Its steps are:

- `votes` pools each item's answers.
- `checks` finds out how the checks were drawn, with the tests of `sampling`.
- `classes` and `numbers` (with `spread`) propose true labels, by regressions on the checks (`design`).
- `vouching` keeps what held-out checks bear out, or `trusted` what trusted rows do, within `values`.
- `answers` writes that out for each row, as a `posterior`.

`estimates` and `comparisons` are the statistics that an audit then draws from the checks.
"""

from weightkit.labels.evidence import Evidence, first_labels
from weightkit.labels.model import label_posterior
from weightkit.labels.posterior import LabelPosterior

__all__ = ["Evidence", "LabelPosterior", "first_labels", "label_posterior"]
