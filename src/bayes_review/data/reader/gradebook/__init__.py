"""A row for each person and a column for each assessment, to a row for each mark."""
