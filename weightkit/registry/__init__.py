"""Plugins and names: the only user of pluggy."""

from weightkit.registry.component import Component
from weightkit.registry.hooks import hookimpl
from weightkit.registry.loading import Failure
from weightkit.registry.registry import Registry, default_registry

__all__ = ["Component", "Failure", "Registry", "default_registry", "hookimpl"]
