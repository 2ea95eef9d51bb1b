"""Decoding, conditioning, the mel front end and synthetic sound."""
