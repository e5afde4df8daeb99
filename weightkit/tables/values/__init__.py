"""What a column's cells mean. Files and frames get this one reading."""
