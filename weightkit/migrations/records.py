"""The records inside old pickles of studies, which are read for their fields alone."""

from typing import Any


class OldRecord:
    """Stands in for a class that is gone, and keeps the attributes that were stored with it.

    Only old pickles name a study's records and analyses. To rename or delete one, lead it here in `MOVED`.
    """

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)


def as_plain_data(value: Any) -> Any:
    """Return `value` with each record in it, at any depth, as a dict of its fields."""
    if isinstance(value, OldRecord):
        value = vars(value)
    elif hasattr(value, "__attrs_attrs__"):
        value = {field.name: getattr(value, field.name) for field in value.__attrs_attrs__}
    if isinstance(value, dict):
        return {name: as_plain_data(each) for name, each in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(as_plain_data, value))
    return value
