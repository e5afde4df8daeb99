"""The model of wrong labels: evidence in, each row's posterior of its true label out.

`Evidence` holds what is known before any row is checked, and is the costly part. `label_posterior`
conditions it on some checked rows, and is cheap, so folds of the checked rows can share one `Evidence`.
"""

from weightkit.labels.evidence import Evidence, first_labels
from weightkit.labels.model import label_posterior
from weightkit.labels.posterior import LabelPosterior

__all__ = ["Evidence", "LabelPosterior", "first_labels", "label_posterior"]
