"""Containers to batches of raw cells, each row with its line number."""
