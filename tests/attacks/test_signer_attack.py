import json

import numpy as np
import pytest
from dilithium_py.ml_dsa import ML_DSA_44

from masklab import campaigns as lab
from masklab.analysis.modular import Candidates
from masklab.campaigns.attacks import ring
from masklab.campaigns.attacks.cs1 import Searched
from masklab.campaigns.attacks.products import SHORTLIST, Searcher, deviations
from masklab.campaigns.attacks.signatures import Victim
from masklab.campaigns.cli import main
from masklab.campaigns.definition.campaign import load
from masklab.campaigns.parameters.mldsa import PARAMETERS, Q
from masklab.capture.board import Operation
from masklab.capture.files import open_traces
from masklab.capture.simulator import Simulator

P = PARAMETERS["ml-dsa-44"]


def arrays_of(path):
    with open_traces(path) as file:
        return {"traces": file.table[:], **{name: table[:] for name, table in file.metadata.items()}}


@pytest.fixture(scope="module")
def unmasked(tmp_path_factory):
    path = tmp_path_factory.mktemp("unmasked") / "traces.h5"
    lab.capture("mldsa/cs1", path)
    return path


@pytest.fixture
def short_search(unmasked, monkeypatch):
    """A search among the 1,024 values of the true NTT, in place of the 0.15 s that all of Z_q takes.

    The attack must still find each product and tell which value belongs there, so this tests all that
    surrounds the search. It says nothing of how many traces a search of all of Z_q takes.
    """
    guesses = np.unique(ring.ntt(ring.decode(arrays_of(unmasked)["key"][0].tobytes(), P)) % Q)

    def search(self, c, column):
        leakage = self.predictions(c, guesses)
        leakage -= leakage.mean(axis=0)
        scores = column @ leakage / np.linalg.norm(leakage, axis=0) / (np.linalg.norm(column) or 1)
        best = np.argsort(-scores)[:SHORTLIST]
        return Candidates(guesses[best], scores[best], np.zeros_like(best))

    monkeypatch.setattr(Searcher, "search", search)


@pytest.fixture(scope="module")
def masked(tmp_path_factory):
    path = tmp_path_factory.mktemp("masked") / "traces.h5"
    lab.capture("mldsa/cs1-masked", path, traces=512, noise=0.5)
    return path


def attack(folder, arrays, **options):
    """Without the true key in the file."""
    np.savez(folder / "traces.npz", **{name: each for name, each in arrays.items() if name != "key"})
    return lab.cpa(folder / "traces.npz", folder, attack="mldsa-cs1", **options)


def test_the_signatures_are_real(unmasked):
    arrays = arrays_of(unmasked)
    assert len(np.unique(arrays["message"], axis=0)) == 200
    for row in 0, 199:
        assert ML_DSA_44.verify(
            *(arrays[name][row].tobytes() for name in ("public_key", "message", "signature"))
        )


def test_a_capture_resumes_to_the_same_traces(unmasked, tmp_path):
    for traces in 16, 20:
        lab.capture("mldsa/cs1", tmp_path / "traces.h5", traces=traces)
    whole = arrays_of(unmasked)
    assert all(
        (values == whole[name][:20]).all() for name, values in arrays_of(tmp_path / "traces.h5").items()
    )


def test_the_recorded_products_leak_as_they_do_within_a_whole_signature():
    victim = Victim(load("mldsa/cs1", noise=0))
    elf, key = victim.bench.firmware.operation.elf, np.frombuffer(victim.pair.key, "<u4")[None]
    signer = Simulator(Operation(elf, "op_cs1_sign", (640, 8, 8), (605, 1)))
    messages = np.arange(16 * 8, dtype=np.uint32).reshape(16, 8)
    quickest = signer.run([key.repeat(16, 0), messages, messages], 0, None).cycles.argmin()

    def products(simulator, inputs):
        """For each call of mldsa_multiply, the samples of its multiplications and stores that hold data."""
        tiles = []
        outcome = simulator.run(inputs, 0, lambda b: tiles.append((b.columns.copy(), b.samples[0].copy())))
        layout, program = simulator.layout, simulator.program
        columns, samples = map(np.concatenate, zip(*tiles, strict=True))
        start = program.symbols["mldsa_multiply"] & ~1
        inside = layout.address[columns] - start < 1024
        columns, samples = columns[inside], samples[inside]
        addresses = [
            address
            for address in np.unique(layout.address[columns]).tolist()
            if program.function_at(address) == "mldsa_multiply"
            and program.disassemble(address).startswith(("smlal", "str.w"))
        ]
        data = [layout.channels.index(name) for name in ("value", "memory-overwrite", "memory-bus")]
        return samples[
            np.isin(layout.address[columns], addresses) & np.isin(layout.channel[columns], data)
        ], outcome

    whole, outcome = products(signer, [key, messages[[quickest]], messages[[quickest]]])
    prepare = Simulator(Operation(elf, "op_cs1_operands", (640, 605), (256, 1024, 1024, 1)))
    operands = prepare.run([key, outcome.outputs[0]], 0, None).outputs[:3]
    alone = products(victim.bench.simulator, operands)[0]
    assert len(alone) >= 4 * 1024
    assert (alone == whole[-2 * len(alone) : -len(alone)]).all()  # the four products c·t₀ come last
    c = np.array([ring.challenge(outcome.outputs[0].tobytes(), P)])
    assert (operands[0].view(np.int32) == ring.ntt(c)).all()


def test_a_search_of_all_of_zq_finds_a_coefficient(unmasked, tmp_path):
    options = ["--attack", "mldsa-cs1", "--coefficients", "1", "--out", str(tmp_path)]
    assert main(["cpa", str(unmasked), *options]) == 0
    results = json.loads((tmp_path / "results.json").read_text())
    true = ring.ntt(ring.decode(arrays_of(unmasked)["key"][0].tobytes(), P))[0, 0] % Q
    assert (results["key"], results["confirmed"], results["parts"][0]["rank"]) == (f"{true:06x}", None, 1)
    assert results["simulated"]
    assert results["progress"][-1]["success_rate"] == 1


def test_a_search_of_all_of_zq_finds_a_masked_coefficient_without_the_key(masked, tmp_path):
    arrays = arrays_of(masked)
    (part,) = attack(tmp_path, arrays, order=2, coefficients=1).parts
    true = ring.ntt(ring.decode(arrays["key"][0].tobytes(), P))[0, 0]
    assert ({part.guess, *part.ties}, part.rank) == ({true % Q, -true % Q}, None)


def test_all_of_s1_is_put_together_without_the_key_in_the_file(unmasked, short_search, tmp_path):
    """Even upside down, behind other samples, and with a hole in the first block."""
    arrays, rng = arrays_of(unmasked), np.random.default_rng(0)
    arrays["traces"][:, 100:125] = 0
    arrays["traces"] = -np.hstack([rng.normal(0, 9, (200, 333)), arrays["traces"]])
    results = attack(tmp_path, arrays)
    assert (results.key, results.confirmed) == (arrays["key"][0].tobytes().hex(), True)
    assert len(results.parts) == 5 * 32


def test_another_public_key_refutes_the_secret(unmasked, short_search, tmp_path):
    arrays = arrays_of(unmasked)
    arrays["public_key"][:, -1] ^= 0x10
    results = attack(tmp_path, arrays)
    assert results.confirmed is False
    assert "does not fit" in results.confirmation


def test_without_a_public_key_only_the_true_key_confirms(unmasked, short_search, tmp_path):
    arrays = arrays_of(unmasked)
    del arrays["public_key"]
    keys = None, arrays["key"][0].tobytes(), bytes(384)
    assert [attack(tmp_path, arrays, key=key).confirmed for key in keys] == [None, True, False]


def test_traces_of_other_signatures_give_nothing(unmasked, short_search, tmp_path):
    arrays = arrays_of(unmasked)
    results = attack(tmp_path, arrays | {"traces": arrays["traces"][::-1]})
    assert results.confirmed is False
    assert "Only 0 of the 4" in results.confirmation


def test_two_shares_fall_to_the_second_order_only(masked, short_search, tmp_path):
    first, second = (
        lab.cpa(masked, tmp_path, attack="mldsa-cs1", order=order, coefficients=16) for order in (1, 2)
    )
    assert first.confirmed is False
    assert sum(part.rank == 1 for part in first.parts) <= 1
    assert second.confirmed is None
    assert [(part.rank, part.ties) for part in second.parts] == [
        (1, [Q - part.guess]) for part in second.parts
    ]


def test_the_first_order_fails_because_of_the_masks(short_search, tmp_path):
    results = lab.run("mldsa/cs1-masked", tmp_path, order=1, traces=100, masks="off")
    assert [part.rank for part in results.parts] == [1] * 32
    assert any("cut out and joined" in note for note in results.notes)


def test_a_template_does_not_vouch_for_the_guess_that_it_was_fitted_to(masked, short_search, tmp_path):
    """Fitting 28 weights to noise would add about 28 to the square of the guess's evidence."""
    parts = lab.cpa(masked, tmp_path, attack="mldsa-cs1", coefficients=4).parts
    assert max(deviations(part.score, 512) for part in parts) < 5


def test_run_captures_attacks_and_leaves_only_the_report(short_search, tmp_path):
    (tmp_path / "attack.toml").write_text(
        '[attack]\nname = "mldsa-cs1"\ncoefficients = 4\n[target]\nfunction = "op_cs1"\nshares = 1\n'
    )
    options = ["--traces", "64", "--model", "value", "--out", str(tmp_path / "out")]
    assert main(["run", str(tmp_path / "attack.toml"), *options]) == 0
    assert {path.name for path in (tmp_path / "out").iterdir()} == {"report.html", "results.json"}
    parts = json.loads((tmp_path / "out/results.json").read_text())["parts"]
    assert [part["rank"] for part in parts] == [1] * 4


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--order", "2"], "2 on a masked signer"),
        (["run", "--traces", "1e6"], "16 to 200,000 traces"),
        (["run", "--window", "0:9"], "takes no"),
        (["suite"], "is an attack"),
        (["sweep"], "is an attack"),
    ],
)
def test_what_an_attack_campaign_cannot_do_is_refused(tmp_path, capsys, arguments, message):
    assert main([*arguments, "mldsa/cs1", "--out", str(tmp_path)]) == 2
    assert message in capsys.readouterr().err


def test_an_attack_campaign_has_no_profile():
    with pytest.raises(ValueError, match="is an attack"):
        lab.profile("mldsa/cs1")


def test_it_is_listed():
    assert {"mldsa/cs1", "mldsa/cs1-masked"} <= set(lab.listing().campaigns)


def test_a_guess_that_only_shifts_the_challenge_never_convinces():
    def searched(guess):
        return Searched(None, np.zeros(1000), Candidates(np.array([guess]), np.array([0.9]), np.zeros(1)))

    assert searched(12345).convincing
    assert not any(searched(factor * 2**32 % Q).convincing for factor in (1, -2, -4092, -1364))
