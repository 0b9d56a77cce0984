"""Features to helpfulness."""
