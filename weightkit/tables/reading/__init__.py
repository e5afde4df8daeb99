"""Reading files as a table, with its labels and domains. `training.read_table` lists the steps."""
