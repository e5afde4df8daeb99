"""Tables: reading them from files, a fitted schema, and encoding them as numbers."""

from weightkit.tables.encoding import TableEncoder

__all__ = ["TableEncoder"]
