"""Checkpoints to streaming ONNX files. Only the conversion itself needs torch."""

import os

# ONNX Runtime reads this when it is imported; every import of it comes through this package.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__: list[str] = []
