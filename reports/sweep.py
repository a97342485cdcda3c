"""What an order sweep found: one leakage test for each gadget, number of shares and level of noise."""

from msgspec import Struct

from .results import FORMAT, Verdict


class Cell(Struct, kw_only=True):
    gadget: str
    shares: int
    noise: float
    verdict: Verdict
    tested_order: int
    partial: bool = False
    """Whether less was tested than is claimed."""
    lowest_leaking_order: int | None
    traces: int
    """How many were tested, over all the fixed values."""
    fixed_values: int = 1
    traces_needed: int | None
    """After how many traces of one fixed value the lowest leaking order was detected."""
    folder: str | None = None
    """Where its own report is, relative to the sweep's."""


class SweepResults(Struct, kw_only=True, tag_field="kind", tag="sweep"):
    format: int = FORMAT
    title: str
    verdict: Verdict
    simulated: bool | None
    model: str | None
    cells: list[Cell]
    notes: list[str] = []
    provenance: dict[str, str] = {}

    @property
    def partial(self) -> bool:
        """Whether some gadget was not tested in full at every order that it claims."""
        return any(cell.partial or cell.tested_order < cell.shares - 1 for cell in self.cells)
