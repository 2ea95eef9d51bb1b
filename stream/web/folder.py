"""Moved to `stream/data_folder.py`."""

from ..data_folder import corrected_model, history_file, with_data_folder

__all__ = ["corrected_model", "history_file", "with_data_folder"]
