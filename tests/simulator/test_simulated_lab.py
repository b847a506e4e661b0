from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
from pytest import approx

from rodsense_sim.lab import ROUTINE, Lab, Samples, draw_samples, write_sheet

UTC_S = 1.8e9 + 60.0 * np.arange(100_000)
TRUTH = 2.4 + 0.3 * np.sin(np.arange(100_000) / 15)


def test_errors_have_the_stated_size():
    samples = draw_samples(UTC_S, TRUTH, 4000, seed=1)
    error = samples.alumina_wt_pct - samples.true_wt_pct
    assert error[~samples.undissolved].std() == approx(0.117, abs=0.005)
    assert samples.undissolved.mean() == approx(0.02, abs=0.006)
    assert error[samples.undissolved].mean() == approx(1.25, abs=0.15)
    assert (np.diff(samples.utc_s) > 0).all()


def test_routine_times_are_rough_and_a_wrong_clock_only_moves_the_logged_time():
    routine = draw_samples(UTC_S, TRUTH, 1000, 1, ROUTINE)
    assert not (routine.utc_s % 300).any()
    assert (routine.true_wt_pct - np.interp(routine.utc_s, UTC_S, TRUTH)).std() == approx(0.134, abs=0.015)
    right, wrong = (draw_samples(UTC_S, TRUTH, 10, 1, Lab(clock_offset_s=offset)) for offset in (0, 3600))
    assert list(wrong.utc_s - right.utc_s) == [3600] * 10
    assert list(wrong.alumina_wt_pct) == list(right.alumina_wt_pct)


def test_the_sheet_has_local_times_and_an_offset_only_in_a_repeated_hour(tmp_path):
    utc_s = np.array([datetime(2026, 10, 25, hour, 30, tzinfo=UTC).timestamp() for hour in (1, 5)])
    values = np.array([2.4, 2.55])
    write_sheet(
        tmp_path / "lab.csv", Samples(utc_s, values, values, values < 0), ZoneInfo("Europe/Oslo"), "A1"
    )
    assert (tmp_path / "lab.csv").read_text().splitlines() == [
        "time,rod,alumina_wt_pct",
        "2026-10-25 02:30:00+01:00,A1,2.40",
        "2026-10-25 06:30:00,A1,2.55",
    ]
