"""The former path of `running.execution`, until the command line has moved."""

from weightkit.studies.running.execution import progress_bar as progress_bar
