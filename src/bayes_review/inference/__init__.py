"""Any PyMC model to a DataTree."""
