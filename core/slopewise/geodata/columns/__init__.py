"""Interpreting the columns of a table: numbers, dates, coordinates and roles."""
