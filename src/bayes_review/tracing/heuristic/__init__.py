"""The paper's fitter."""
