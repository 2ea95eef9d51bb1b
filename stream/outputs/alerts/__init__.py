"""Alerts: rules choose events, and routes carry them to a phone or a program."""
