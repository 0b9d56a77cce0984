"""Continuous ability against other forecasters, on real logs of learners."""
