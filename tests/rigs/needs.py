"""What a test needs from the machine. Where that is missing it skips, but in CI it fails."""

import importlib.util
import os
import shutil
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
BIN = Path(sys.executable).parent
SEARCH_PATH = os.pathsep.join(
    [os.environ["PATH"], str(BIN.parent / "tools" / "bin"), "/usr/sbin", "/usr/local/sbin"]
)


def need(present, what):
    if not present:
        if os.environ.get("CI"):
            pytest.fail(f"{what} is missing")
        pytest.skip(f"{what} is missing", allow_module_level=True)


def module(name):
    need(importlib.util.find_spec(name), name)


def program(name):
    path = shutil.which(name, path=SEARCH_PATH)
    need(path, name)
    return path


def shared(path):
    need((SHARED / path).exists(), f"../shared/{path}")
    return SHARED / path
