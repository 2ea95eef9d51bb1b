"""How a benchmark prints its figures."""

import os
import platform
import re
from pathlib import Path


def machine() -> None:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    print(f"{named[1] if named else platform.processor()}, {os.cpu_count()} cores")


def row(measure: str, figure: object) -> None:
    print(f"{measure:<58} {figure}", flush=True)
