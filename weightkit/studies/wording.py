"""The former path of `presenting.text`, until the command line has moved."""

from weightkit.studies.presenting.text import printable as printable
