"""The commands that run the signature scheme on the simulated board."""

import os
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from ... import campaigns as lab
from .command import OVERWRITE, SCHEME, SIGNING, Reply, Status, command, hexadecimal, option, switch

if TYPE_CHECKING:
    from ..schemes import Cost

MAX_ENCODING = 1 << 16
"""In bytes: far above any key or signature."""


def file(help: str, *, required: bool = True) -> dict[str, Any]:
    return option(help, Path, required=required, metavar="FILE")


def small(help: str) -> dict[str, Any]:
    return option(help, hexadecimal, metavar="HEX")


KEY = {"--key": file("the secret key, in the standard's encoding")}
PUBLIC_KEY = {"--public-key": file("the public key")}
MESSAGE = {
    "--message": file("the message", required=False),
    "--signature": file("the signature"),
    "--context": small("up to 255 bytes"),
    "--pre-hash": option("sign a digest of the message (HashML-DSA), such as sha2-512 or shake-256"),
    "--mu": small("the message representative, in place of a message"),
}
RND = {"--rnd": small("the 32 bytes of a hedged nonce; by default they are fresh")}
PROFILE = {"--profile": switch("add the cycles of each function")}


@command(
    "keygen",
    KEY | PUBLIC_KEY | {"--key-seed": small("32 bytes; by default fresh")} | SCHEME | OVERWRITE | PROFILE,
)
def _keygen(
    key: Path, public_key: Path, overwrite: bool = False, profile: bool = False, **options: Any
) -> Reply:
    """Generate a key pair on the simulated board."""
    _check_destination(key, public_key)
    _check_destination(public_key)
    pair = lab.keygen(**options)
    for path, content in (key, pair.key), (public_key, pair.public_key):
        if not overwrite and path.is_file() and path.read_bytes() not in (b"", content):
            raise ValueError(f"{path} exists: choose another name, or give --overwrite")
    _write((public_key, pair.public_key, 0o666), (key, pair.key, 0o600))
    return _costing(f"Wrote {key} and {public_key}", pair.cost, profile)


@command("sign", KEY | MESSAGE | SCHEME | SIGNING | RND | OVERWRITE | PROFILE)
def _sign(
    key: Path,
    signature: Path,
    message: Path | None = None,
    overwrite: bool = False,
    profile: bool = False,
    **options: Any,
) -> Reply:
    """Sign on the simulated board."""
    _check_destination(signature, key, message)
    if not overwrite and signature.is_file() and signature.stat().st_size in _key_sizes():
        raise ValueError(
            f"{signature} exists and has the size of a key: choose another name, or give --overwrite"
        )
    signed = lab.sign(_read_key(key), message.read_bytes() if message else None, **options)
    _write((signature, signed.signature, 0o666))
    return _costing(
        f"Wrote {signature} (attempts: {signed.attempts})", signed.cost, profile, attempts=signed.attempts
    )


@command("verify", PUBLIC_KEY | MESSAGE | SCHEME | PROFILE)
def _verify(
    public_key: Path, signature: Path, message: Path | None = None, profile: bool = False, **options: Any
) -> Reply:
    """Verify a signature on the simulated board."""
    text = message.read_bytes() if message else None
    checked = lab.verify(_read_key(public_key), text, _head(signature), **options)
    reply = _costing(
        f"The signature is {'valid' if checked.valid else 'invalid'}",
        checked.cost,
        profile,
        valid=checked.valid,
    )
    return reply._replace(status=Status.HELD if checked.valid else Status.BROKEN)


def _head(path: Path) -> bytes:
    with path.open("rb") as opened:
        return opened.read(MAX_ENCODING + 1)


def _read_key(path: Path) -> bytes:
    if len(content := _head(path)) > MAX_ENCODING:
        raise ValueError(f"{path} is too large to be a key")
    return content


def _key_sizes() -> set[int]:
    from ..parameters import falcon, mldsa, qtesla

    sets: list[Any] = [*falcon.PARAMETERS.values(), *mldsa.PARAMETERS.values(), *qtesla.PARAMETERS.values()]
    return {size for p in sets for size in (p.key_bytes, p.public_key_bytes)}


def _write(*files: tuple[Path, bytes, int]) -> None:
    """Write each with its mode aside, and only then move them, so that a full disk costs no old one."""
    with ExitStack() as cleanup:
        moves = []
        for path, content, mode in files:
            written = path
            if path.is_file() or not path.exists():  # and not a device or a pipe
                place = path.resolve()
                written = Path(cleanup.enter_context(TemporaryDirectory(dir=place.parent)), place.name)
                written.touch(mode)
                moves.append((written, place))
            written.write_bytes(content)
        for written, place in moves:
            written.replace(place)


def _check_destination(written: Path, *others: Path | None) -> None:
    """Before any work, so that a mistake in one name does not leave half of a key pair replaced."""
    if written.is_dir() or not os.access(written if written.exists() else written.parent, os.W_OK):
        raise ValueError(f"{written} cannot be written: name a file, in a folder that exists and allows it")
    for other in filter(None, others):
        linked = other.exists() and written.exists() and other.samefile(written)
        if linked or other.resolve() == written.resolve():
            raise ValueError(f"{written} is named twice, and would be overwritten")


def _costing(done: str, cost: "Cost", profile: bool, **more: object) -> Reply:
    text = (
        f"{done}. Simulated: {cost.cycles:,} cycles, {cost.instructions:,} instructions, "
        f"{cost.ram_bytes:,} bytes of RAM, {cost.random_words:,} random words."
    )
    counts = asdict(cost)
    if profile:
        from ..profiling import table

        counts["functions"] = functions = cost.profile()
        text += f"\n{table(functions)}"
    return Reply({**counts, **more, "simulated": True}, text)
