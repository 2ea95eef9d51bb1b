"""Scores finished models on labelled clips, through the listening pipeline."""
