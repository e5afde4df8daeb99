"""Each rule as a gradient scheme. Without its rule, each is `gradient_pooled`."""

from weightkit import Scheme, schemes
from weightkit_noise.held_out import ConfidentLearning, DataOOB
from weightkit_noise.losses import AreaUnderMargin, GeneralizedCrossEntropy, SelfPaced, SmallLoss
from weightkit_noise.target import KNNShapley, TargetAlignment


def gradient_self_paced(first_share: float = 0.5) -> Scheme:
    """Gradient boosting on all rows, with the rule `SelfPaced`."""
    return schemes.gradient_pooled().with_rule("self_paced", SelfPaced(first_share))


def gradient_small_loss(noise_rate: float = 0.2) -> Scheme:
    """Gradient boosting on all rows, with the rule `SmallLoss`."""
    return schemes.gradient_pooled().with_rule("small_loss", SmallLoss(noise_rate))


def gradient_area_under_margin(threshold: float = 0.0) -> Scheme:
    """Gradient boosting on all rows, with the rule `AreaUnderMargin`."""
    return schemes.gradient_pooled().with_rule("area_under_margin", AreaUnderMargin(threshold))


def gradient_generalized_cross_entropy(q: float = 0.7) -> Scheme:
    """Gradient boosting on all rows, with the rule `GeneralizedCrossEntropy`."""
    return schemes.gradient_pooled().with_rule("generalized_cross_entropy", GeneralizedCrossEntropy(q))


def gradient_confident_learning(n_folds: int = 5) -> Scheme:
    """Gradient boosting on all rows, with the rule `ConfidentLearning`."""
    return schemes.gradient_pooled().with_rule("confident_learning", ConfidentLearning(n_folds))


def gradient_data_oob(n_bags: int = 15) -> Scheme:
    """Gradient boosting on all rows, with the rule `DataOOB`."""
    return schemes.gradient_pooled().with_rule("data_oob", DataOOB(n_bags))


def gradient_target_alignment(warm_up: float = 0.1) -> Scheme:
    """Gradient boosting on all rows, with the rule `TargetAlignment`."""
    return schemes.gradient_pooled().with_rule("target_alignment", TargetAlignment(warm_up))


def gradient_knn_shapley(k: int = 10) -> Scheme:
    """Gradient boosting on all rows, with the rule `KNNShapley`."""
    return schemes.gradient_pooled().with_rule("knn_shapley", KNNShapley(k))
