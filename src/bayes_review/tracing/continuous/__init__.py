"""The tracer whose ability is a real number: its inputs, its filter and its fitter."""
