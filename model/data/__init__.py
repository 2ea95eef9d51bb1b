"""Data sets, and the tables that list their clips."""
