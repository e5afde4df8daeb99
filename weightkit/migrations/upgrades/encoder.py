"""Opening a `TableEncoder` that was stored before it kept a record of each column."""

from typing import Any

from weightkit.tables.values.cells import Column


def upgrade(state: dict[str, Any], version: int) -> None:
    """Rewrite a state of `version` as one of the next."""
    if version != 2 or "encoders_" not in state:
        return
    columns = []
    for column_type, encoder in zip(state["column_types_"], state["encoders_"], strict=False):
        categories = tuple(getattr(encoder, "names", ()))
        # Its rare categories are not known, so none counts as unseen.
        columns.append(Column("", column_type, categories=categories, rare_share=1.0))
    state.setdefault("columns_", tuple(columns))
