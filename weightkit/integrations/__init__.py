"""Callbacks that run a `Reweighter`'s rules inside other libraries' gradient boosting."""

from weightkit.integrations.lightgbm_callback import LightGBMCallback
from weightkit.integrations.xgboost_callback import XGBoostCallback

__all__ = ["LightGBMCallback", "XGBoostCallback"]
