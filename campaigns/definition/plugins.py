"""The user's own Python, which a campaign or an option names as "file.py:function"."""

import functools
import runpy
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .spelling import read_text


@contextmanager
def blaming(code: str) -> Iterator[None]:
    """A mistake in the Python that a campaign names is bad input."""
    try:
        yield
    except ValueError:
        raise
    except Exception as error:
        lines = [
            f" in line {frame.lineno}"
            for frame in traceback.extract_tb(error.__traceback__)
            if code.startswith(frame.filename)
        ]
        raise ValueError(f"{code} raised {type(error).__name__}{''.join(lines[-1:])}: {error}") from error


def plugin(reference: str) -> Callable[..., Any]:
    """The function that a campaign names as "file.py:name"."""
    file, _, name = reference.rpartition(":")
    if not Path(file).is_file():
        raise ValueError(f'{reference} is not "file.py:function" with a file that exists')
    with blaming(file):
        function: Callable[..., Any] | None = _run(file, read_text(Path(file))).get(name)
    if not callable(function):
        raise ValueError(f"{file} defines no function `{name}`")
    return function


@functools.lru_cache(maxsize=16)
def _run(file: str, _content: str) -> dict[str, Any]:
    return runpy.run_path(file)
