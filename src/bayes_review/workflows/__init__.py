"""Whole jobs: the only code that knows every stage."""
