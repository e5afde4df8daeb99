"""Tables: reading them from files, a fitted schema, and encoding them as numbers."""

from weightkit.tables.encoding.encoder import TableEncoder
from weightkit.tables.reading.schema import Schema
from weightkit.tables.reading.table import Table
from weightkit.tables.reading.training import read_table
from weightkit.tables.values.cells import Column

__all__ = ["Column", "Schema", "Table", "TableEncoder", "read_table"]
