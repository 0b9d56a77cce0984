"""Arithmetic on many numbers side by side, which the kernel is written in."""
