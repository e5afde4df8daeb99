"""Eight published rules for wrong labels, and a gradient scheme for each."""

import weightkit as wk
from weightkit_noise.held_out import ConfidentLearning, DataOOB
from weightkit_noise.losses import AreaUnderMargin, GeneralizedCrossEntropy, SelfPaced, SmallLoss
from weightkit_noise.schemes import (
    gradient_area_under_margin,
    gradient_confident_learning,
    gradient_data_oob,
    gradient_generalized_cross_entropy,
    gradient_knn_shapley,
    gradient_self_paced,
    gradient_small_loss,
    gradient_target_alignment,
)
from weightkit_noise.target import KNNShapley, TargetAlignment

__all__ = [
    "AreaUnderMargin",
    "ConfidentLearning",
    "DataOOB",
    "GeneralizedCrossEntropy",
    "KNNShapley",
    "SelfPaced",
    "SmallLoss",
    "TargetAlignment",
    "gradient_area_under_margin",
    "gradient_confident_learning",
    "gradient_data_oob",
    "gradient_generalized_cross_entropy",
    "gradient_knn_shapley",
    "gradient_self_paced",
    "gradient_small_loss",
    "gradient_target_alignment",
]


@wk.hookimpl
def weightkit_components() -> dict[str, object]:
    """Offer the rules and their schemes by name."""
    return {
        "self_paced": SelfPaced,
        "small_loss": SmallLoss,
        "area_under_margin": AreaUnderMargin,
        "generalized_cross_entropy": GeneralizedCrossEntropy,
        "confident_learning": ConfidentLearning,
        "data_oob": DataOOB,
        "target_alignment": TargetAlignment,
        "knn_shapley": KNNShapley,
        "gradient_self_paced": gradient_self_paced,
        "gradient_small_loss": gradient_small_loss,
        "gradient_area_under_margin": gradient_area_under_margin,
        "gradient_generalized_cross_entropy": gradient_generalized_cross_entropy,
        "gradient_confident_learning": gradient_confident_learning,
        "gradient_data_oob": gradient_data_oob,
        "gradient_target_alignment": gradient_target_alignment,
        "gradient_knn_shapley": gradient_knn_shapley,
    }
