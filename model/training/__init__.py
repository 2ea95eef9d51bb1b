"""Training. Everything here needs the `train` extra."""
