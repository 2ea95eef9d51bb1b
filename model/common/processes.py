"""Other processes of this machine."""

import os


def may_be_running(process: int) -> bool:
    """False if the process with this id is known to be gone."""
    if os.name != "posix":  # elsewhere os.kill cannot merely ask: it ends the process
        return True
    try:
        os.kill(process, 0)
    except OSError as error:
        return not isinstance(error, ProcessLookupError)
    return True


def usable_cores() -> int:
    """How many this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
