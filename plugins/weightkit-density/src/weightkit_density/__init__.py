"""Weights for covariate shift: estimates of ``p_target(x) / p_source(x)`` that need no labels."""

import weightkit as wk
from weightkit_density.discriminator import Discriminator
from weightkit_density.kliep import KLIEP
from weightkit_density.kmm import KMM
from weightkit_density.rulsif import RuLSIF
from weightkit_density.schemes import importance_weighted

__all__ = ["KLIEP", "KMM", "Discriminator", "RuLSIF", "importance_weighted"]


@wk.hookimpl
def weightkit_components() -> dict[str, object]:
    """Offer the parts and the scheme by name."""
    return {
        "discriminator": Discriminator,
        "kmm": KMM,
        "kliep": KLIEP,
        "rulsif": RuLSIF,
        "importance_weighted": importance_weighted,
    }
