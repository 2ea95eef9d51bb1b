"""What the network is, and how it learns. Importing this package does not import torch."""

from .common.errors import MclnnError, UsageError

__all__ = ["MclnnError", "UsageError"]
