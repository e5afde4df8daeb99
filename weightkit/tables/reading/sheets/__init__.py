"""Sheets of rows to check, which `weightkit audit --to-check` writes and a person fills in."""
