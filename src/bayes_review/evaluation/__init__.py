"""Fits to evidence."""
