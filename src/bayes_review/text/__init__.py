"""Reviews to features."""
