"""From a table to the arrays that a tracer reads."""
