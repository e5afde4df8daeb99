"""Reading files as a table, with its labels and domains."""
