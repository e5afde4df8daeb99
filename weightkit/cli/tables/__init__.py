"""From a user's files to the rows of a study: cells, then one table, then typed columns."""

from weightkit.cli.tables.cells import Layout
from weightkit.cli.tables.problem import Problem, read_problem
from weightkit.cli.tables.roles import Roles
from weightkit.cli.tables.values import Spelling

__all__ = ["Layout", "Problem", "Roles", "Spelling", "read_problem"]
