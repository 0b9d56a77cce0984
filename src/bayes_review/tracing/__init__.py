"""Scores to mastery."""
