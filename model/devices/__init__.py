"""A device sounds the same every time, so one take of it can be matched. See docs/devices.md."""

from .fitting import template_of
from .template import Template, matches, stricter

__all__ = ["MAX_DEVICES", "MAX_TEMPLATES", "Template", "matches", "stricter", "template_of"]

MAX_DEVICES = 50
MAX_TEMPLATES = 200  # in one model: every take of every device, and the vetoes
