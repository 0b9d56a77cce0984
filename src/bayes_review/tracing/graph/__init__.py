"""The tracer in PyMC. Only fitting imports this folder."""
