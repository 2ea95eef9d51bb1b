"""Presets: TOML files that say what to train and how, and the code that reads them."""
