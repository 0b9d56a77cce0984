"""The regression that knows what was reviewed and when."""
