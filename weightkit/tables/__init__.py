"""Tables: reading them from files, a fitted schema, and encoding them as numbers."""

from weightkit.tables.cells import Column
from weightkit.tables.encoding import TableEncoder
from weightkit.tables.schema import Schema
from weightkit.tables.table import Table
from weightkit.tables.training import read_table

__all__ = ["Column", "Schema", "Table", "TableEncoder", "read_table"]
