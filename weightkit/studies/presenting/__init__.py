"""Showing a study as text, pictures, web pages and tables for a paper."""
