"""`masklab cpa`: a correlation attack on a trace file, out of core."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from ... import reports
from ...analysis import aes
from ...analysis.cpa import Model
from ...analysis.engines import libraries_for
from ...capture.files import open_traces
from ...reports.attack import AttackResults
from ..definition.plugins import plugin
from ..sources.processing import Processing, processed
from ..sources.stored import describe, stored_places
from .aes import attack_aes
from .enumerated import attack_with_model
from .recovery import Job

ATTACKS = (*aes.ATTACKS, "mldsa-cs1")


def cpa(
    traces: str | Path,
    out: str | Path,
    *,
    attack: str | Model,
    order: int = 1,
    data: str | None = None,
    key: bytes | None = None,
    coefficients: int | None = None,
    processing: Processing | None = None,
    engine: Literal["native", "lascar", "scared"] = "native",
    crosscheck: bool = False,
    progress: bool = False,
) -> AttackResults:
    """Attack a trace file, and write the report to the folder `out`.

    `attack` is one of `ATTACKS` or a model, which may be written "file.py:name". A model maps rows of the
    metadata named by `data`, the plaintext by default, to leakage of shape (traces, guesses) or
    (traces, parts, guesses). `key` is the true key, in place of the file's: it gives the ranks, and has no
    part in the search. `coefficients` limits mldsa-cs1 to the first so many. `engine` computes the
    correlations; `crosscheck` compares all three engines.

    >>> cpa("aes.trs", "out/aes", attack="aes-sbox").confirmed  # doctest: +SKIP
    True
    """
    name = attack if isinstance(attack, str) else getattr(attack, "__name__", "custom")
    if isinstance(attack, str) and attack not in ATTACKS:
        if ".py:" not in attack:
            raise ValueError(f"an attack is {', '.join(ATTACKS)} or file.py:function, not {attack!r}")
        name, attack = Path(attack).name, plugin(attack)
    if order not in (1, 2):
        raise ValueError(f"the order of an attack is 1 or 2, not {order}")
    libraries = libraries_for(engine, crosscheck)
    if (data if attack == "mldsa-cs1" else coefficients) is not None:
        raise ValueError("--coefficients is for mldsa-cs1, and --data for the other attacks")

    reports.set_aside(out, traces)
    with open_traces(traces) as raw:
        file = processed(raw, processing or Processing())
        if file.traces < 4 or not file.samples:
            raise ValueError(f"{traces} holds only {file.traces:,} traces of {file.samples:,} samples")
        Path(out).mkdir(parents=True, exist_ok=True)
        subject, places = describe(file, Path(traces), order), stored_places(file)
        job = Job(file, Path(traces), order, engine, libraries, key, progress)
        if not isinstance(attack, str):
            recovery = attack_with_model(job, attack, data or "plaintext")
        elif attack in aes.ATTACKS:
            recovery = attack_aes(job, aes.ATTACKS[attack], data)
        else:
            from .cs1_report import attack_cs1

            recovery = attack_cs1(job, subject.shares or order, coefficients)

    notes = [*recovery.notes, *file.notes]
    if not file.complete:
        notes.append(f"The capture stopped at {file.traces:,} of {file.planned:,} traces.")
    results = AttackResults(
        title=subject.title,
        attack=name,
        order=order,
        key=recovery.key.hex(),
        confirmed=recovery.confirmed,
        confirmation=recovery.confirmation,
        traces=file.traces,
        samples=file.samples,
        simulated=subject.simulated,
        model=subject.model,
        noise=subject.noise,
        parts=recovery.parts,
        progress=recovery.progress,
        agreements=recovery.agreements,
        notes=notes,
        provenance=subject.provenance | {"engine": engine},
    )
    correlations = replace(recovery.correlations, sites=places.sites, site_of=places.site_of)
    reports.write_attack(results, correlations, Path(out))
    return results
