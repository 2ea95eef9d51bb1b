"""Data sets: clips, the tables that list them, and annotated recordings."""
