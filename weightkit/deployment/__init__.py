"""From a table to a model file, and from that file to predictions."""

from weightkit.deployment.model import TableModel
from weightkit.deployment.storage import load_model, save_model

__all__ = ["TableModel", "load_model", "save_model"]
