"""Turning a frame into numbers."""
