"""The firmware, the signer's campaigns and the manual must agree on what leaves the masks."""

import pytest
from declassification import callers, functions_listed, values_listed

from masklab.campaigns import run
from masklab.campaigns.definition.campaign import builtin_campaigns, load

MANUAL, FOLDERS = "library.md", ("masking", "mldsa")


def test_only_unmasking_declassifies():
    assert callers("declassify", *FOLDERS) == ["unmask_arithmetic", "unmask_boolean"]


def test_each_unmasking_has_one_row_in_the_manual():
    assert callers("mldsa_decompose_mod", *FOLDERS) == []  # so the signer never reaches high_bits_mod
    sites = [name for name in callers(r"unmask_\w+", *FOLDERS) if name != "high_bits_mod"]
    sites += ["reveal_at_least"] * (len(callers("reveal_at_least", *FOLDERS)) - 1)  # a row for each use
    assert sorted(sites) == functions_listed(MANUAL)


@pytest.mark.parametrize(
    ("campaign", "occasions"),
    [("keygen", "^Key generation"), ("sign", "^(Import|Signing)"), ("sign-retry", "^(Import|Signing)")],
)
def test_a_campaign_substitutes_the_manuals_values(campaign, occasions):
    substituted = [value.lower() for value in load(f"mldsa/{campaign}").substituted]
    assert substituted == values_listed(MANUAL, occasions)


def test_the_report_lists_what_was_substituted(tmp_path):
    file = tmp_path / "campaign.toml"
    file.write_text(
        'substituted = ["w₁", "z"]\n' + builtin_campaigns()["masking/keccak-round"].read_text("utf-8"),
        "utf-8",
    )
    run(file, tmp_path, traces=1000)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Substituted: w₁." in page
    assert "Substituted: z." in page
