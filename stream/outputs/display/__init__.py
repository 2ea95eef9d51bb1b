"""The terminal: a full screen for live sources, and a progress bar for files."""
