"""Plugins, names and scheme files: the only user of pluggy."""

from weightkit.registry.candidate import Candidate
from weightkit.registry.component import Component
from weightkit.registry.files import load_scheme, save_scheme
from weightkit.registry.loading import Failure, hookimpl
from weightkit.registry.reading import scheme_from_dict
from weightkit.registry.registry import Registry, default_registry
from weightkit.registry.writing import scheme_to_dict

__all__ = [
    "Candidate",
    "Component",
    "Failure",
    "Registry",
    "default_registry",
    "hookimpl",
    "load_scheme",
    "save_scheme",
    "scheme_from_dict",
    "scheme_to_dict",
]
