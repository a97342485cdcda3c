"""Settings that come from the environment, or belong to the whole process."""

import gc
import os


def positive_setting(name: str) -> int | None:
    """The value of a variable, if it is set."""
    text = os.environ.get(name)
    if text and not (text.isdecimal() and int(text) > 0):
        raise ValueError(f"{name} must be a positive integer, not {text!r}")
    return int(text) if text else None


def cores() -> int:
    """How many threads to use: `MASKLAB_THREADS`, or one for each core that this process may run on."""
    if chosen := positive_setting("MASKLAB_THREADS"):
        return chosen
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def collect_seldom() -> None:
    """For a process of our own. Decoding an image makes many lasting objects, which are slow to rescan."""
    gc.set_threshold(100_000)
