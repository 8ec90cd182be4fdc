import json

import pytest

from MamaMiaLib.pcr.estimate import Estimate
from MamaMiaLib.pcr.receptors import RATES_FILE, receptor_rate

from support.command import mamamia


def test_the_triple_negative_rate_comes_with_its_interval_and_its_range():
    rate = receptor_rate(hr=False, her2=False)
    assert (rate.responders, rate.patients) == (144, 402)
    assert rate.interval == pytest.approx((0.3129, 0.4062), abs=1e-4)
    [text] = Estimate(None, rate, ()).explanation
    for part in ("images not used", "Duke 17%", "I-SPY2 38%", "balanced accuracy 0.64"):
        assert part in text


def test_the_shipped_counts_are_what_the_command_derives(tmp_path, public_data):
    table = public_data / "mamamia/clinical_and_imaging_info.csv"
    mamamia("train", "receptors", table, "-o", tmp_path)
    derived, shipped = (json.loads(p.read_text()) for p in (tmp_path / RATES_FILE.name, RATES_FILE))
    assert derived["counts"] == shipped["counts"]
    for ours, theirs in zip(*(t["validation"]["figures"] for t in (derived, shipped)), strict=True):
        assert ours["value"] == pytest.approx(theirs["value"], abs=0.01)
