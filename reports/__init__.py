"""Results, and the files that present them."""

from .folder import read, read_any, set_aside, write, write_attack, write_index, write_sweep
from .stored import encode
from .wording import statement, summary

__all__ = [
    "encode",
    "read",
    "read_any",
    "set_aside",
    "statement",
    "summary",
    "write",
    "write_attack",
    "write_index",
    "write_sweep",
]
