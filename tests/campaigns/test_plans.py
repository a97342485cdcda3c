import numpy as np

from masklab.campaigns.evaluation.plans import Plan, plan
from masklab.campaigns.evaluation.survey import Survey


def test_a_partial_plan_claims_only_what_it_covers():
    partial = plan(Survey(np.arange(100), np.array([70, 80, 90])), 2, 120, "")
    assert "all among 3 loads of input shares and the first 7 others" in partial.coverage
    assert partial.parts[0][0].tolist() == [*range(7), 70, 80, 90]


def test_a_block_needs_a_bounded_number_of_samples(monkeypatch):
    windows = Plan(2, [(np.arange(1000), 3)], "", complete=False)
    (whole,) = windows.blocks()
    monkeypatch.setattr("masklab.campaigns.evaluation.plans.WIDEST_BLOCK", 200)
    blocks = list(windows.blocks())
    assert max(len(np.unique(block)) for block in blocks) <= 200
    np.testing.assert_array_equal(np.concatenate(blocks), whole)


def test_pairs_of_bytes_take_as_many_samples_as_a_block_of_traces_leaves_room_for():
    for traces, passes in ((2048, 1), (4096, 2), (None, 2)):
        assert len(list(Plan(2, [(np.arange(250_000), 2)], "", False, traces).blocks())) == passes
