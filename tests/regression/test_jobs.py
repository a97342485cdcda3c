"""Whatever becomes of a run's process, the suite must not go on as if the run had ended."""

import os
import signal
import time

import pytest

from masklab.campaigns.regression.jobs import spread
from masklab.campaigns.regression.suite import load_suite
from masklab.capture.board import EquipmentError


@pytest.mark.parametrize(
    ("number", "error"), [(signal.SIGKILL, EquipmentError), (signal.SIGINT, KeyboardInterrupt)]
)
def test_a_signal_to_one_run_ends_them_all(tmp_path, number, error):
    suite = tmp_path / "suite.toml"
    suite.write_text('[[run]]\ncampaigns = ["mldsa/shift-mod", "mldsa/mod-switch"]\n')

    def work(entry, progress):
        if "shift-mod" in entry.name:
            signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
            os.kill(os.getpid(), number)
        time.sleep(60)
        (tmp_path / "survivor").touch()

    with pytest.raises(error):
        next(spread(work, load_suite(suite).entries, 2, progress=False))
    assert not (tmp_path / "survivor").exists()
