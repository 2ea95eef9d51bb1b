"""The parts of mclnn-listen that wire the rest together: flags, settings, outputs and reloads."""
