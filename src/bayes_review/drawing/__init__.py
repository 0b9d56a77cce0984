"""Figures of plain tables, which fits and pages both draw."""
