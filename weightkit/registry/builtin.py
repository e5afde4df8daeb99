"""weightkit's own components, offered through the same hook as any plugin's."""

import inspect

from weightkit import learners, parts, rules, schemes
from weightkit.core import Rule
from weightkit.engine import Boosted
from weightkit.registry.loading import hookimpl
from weightkit.scheme import snake_case


@hookimpl
def weightkit_components() -> dict[str, object]:
    """Name each scheme as its function, and each class in snake case."""
    exported = [getattr(module, name) for module in (rules, parts, learners) for name in module.__all__]
    classes = [
        kind
        for kind in exported
        if isinstance(kind, type) and not inspect.isabstract(kind) and kind is not Rule
    ]
    return {
        **{name: getattr(schemes, name) for name in schemes.__all__},
        **{snake_case(kind): kind for kind in [*classes, Boosted]},
    }
