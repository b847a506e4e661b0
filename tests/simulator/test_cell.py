"""The cell in closed loop, against what plants report."""

from dataclasses import fields

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from rodsense_sim.cell import Cell, CellDesign, EventKind, Stretch, simulate_history
from rodsense_sim.cell.rods import ideal_drop_uv

DAY_S = 86_400
NO_FAULTS = {"blocked_feeders_per_day": 0, "feed_failures_per_day": 0}


def of_kind(events, kind):
    return [event for event in events if event.kind is kind]


def during(stretch, start_s, end_s):
    return (stretch.time_s > start_s) & (stretch.time_s <= end_s)


@pytest.fixture(scope="module")
def days():
    design = CellDesign(first_change_h=30, ideal_sensors=True, **NO_FAULTS)
    return simulate_history(design, 0, 4 * DAY_S, range(40))


@settings(max_examples=15)
@given(st.lists(st.integers(1, 70), min_size=2, max_size=6), st.integers(0, 1000))
def test_cutting_a_run_or_reading_other_rods_changes_nothing(steps, seed):
    design = CellDesign.random(seed, first_change_h=0.05, feed_failures_per_day=50)
    whole_cell, cut_cell = Cell(design, seed), Cell(design, seed)
    whole = whole_cell.run(10 * sum(steps), [7, 0, 3])
    parts = [cut_cell.run(10 * count, [0]) for count in steps]
    for field in fields(Stretch):
        expected = getattr(whole, field.name)
        joined = np.concatenate([getattr(part, field.name) for part in parts])
        np.testing.assert_array_equal(joined, expected[:, 1:2] if expected.ndim == 2 else expected)
    assert whole_cell.events == cut_cell.events


def test_seeds_differ():
    assert Cell(seed=1).run(10).cell_voltage_v[0] != Cell(seed=2).run(10).cell_voltage_v[0]


def test_daily_figures_are_a_plants(days):
    minutes = days.minutes
    assert 13 <= (np.diff(minutes.feed_kg_h > 200).sum() / 2) / 4 <= 18
    assert 8 <= len(of_kind(days.events, EventKind.BEAM_MOVE)) / 4 <= 20
    assert 1 <= len(of_kind(days.events, EventKind.ANODE_CHANGE)) / 4 <= 2
    assert not of_kind(days.events, EventKind.ANODE_EFFECT)
    assert 1.5 < minutes.alumina_wt_pct.min() < minutes.alumina_wt_pct.max() < 3.5
    assert minutes.feed_kg_h.mean() == approx(190.7, rel=0.05)
    assert 0.05 < np.median(minutes.rod_current_a.std(1)) / 8000 < 0.12
    excess = minutes.rod_current_a.sum(1) / (1000 * minutes.line_current_ka) - 1
    assert abs(excess).max() < 0.003


def test_a_beam_move_shifts_the_voltage_by_32_mv_a_millimetre(days):
    trend = days.trend
    moves = np.array([move.start_s // 10 for move in of_kind(days.events, EventKind.BEAM_MOVE)])
    moved_mm = trend.beam_mm[moves + 1] - trend.beam_mm[moves - 1]
    rise_v = trend.cell_voltage_v[moves + 1] - trend.cell_voltage_v[moves - 1]
    assert np.median(rise_v / moved_mm) == approx(0.0316, rel=0.15)


def test_tapping_lowers_the_beam_by_a_days_metal(days):
    tappings = of_kind(days.events, EventKind.TAPPING)
    assert len(tappings) == 4
    for tapping in tappings:
        rows = during(days.trend, tapping.start_s - 10, tapping.end_s + 20)
        assert np.ptp(days.trend.beam_mm[rows]) == approx(22, abs=4)
        assert 0.03 < np.ptp(days.trend.cell_voltage_v[rows]) < 0.3


def test_an_anode_change_takes_the_rod_away_and_brings_a_cold_one(days):
    (change,) = [event for event in of_kind(days.events, EventKind.ANODE_CHANGE) if event.index == 0]
    assert change.start_s == 30 * 3600
    trend = days.trend
    away = during(trend, change.start_s, change.end_s)
    np.testing.assert_array_equal(trend.rod_attached[:, 0], ~away)
    assert not trend.rod_current_a[away, 0].any()
    after = change.end_s // 10 + 360 * np.array([0, 1, 8, 48])
    assert trend.rod_current_a[after, 0] / 8000 == approx([0, 0.07, 0.55, 0.93], abs=0.08)
    assert trend.rod_temperature_c[after[0], 0] < 31 < 60 < trend.rod_temperature_c[after[-1], 0] < 150


@pytest.mark.parametrize("cause", NO_FAULTS)
def test_anode_effects_follow_a_starved_feed_and_a_falling_concentration(cause):
    history = simulate_history(CellDesign(**NO_FAULTS | {cause: 3}), 1, 3 * DAY_S, range(20))
    trend, effects = history.trend, of_kind(history.events, EventKind.ANODE_EFFECT)
    faults = [e for e in history.events if e.kind in (EventKind.BLOCKED_FEEDER, EventKind.FEED_FAILURE)]
    assert len(effects) >= 2
    flagged = np.zeros(len(trend.time_s), bool)
    for effect in effects:
        assert any(fault.start_s < effect.start_s < fault.end_s + 1800 for fault in faults)
        assert trend.local_alumina_wt_pct[effect.start_s // 10].min() < 1.52
        assert trend.alumina_wt_pct[effect.start_s // 10 + 180] > 2
        rows = during(trend, effect.start_s, effect.end_s + 10)
        assert trend.cell_voltage_v[rows].max() > 6.5  # the means of a 10 s one hold half of it each
        flagged |= rows
    assert trend.cell_voltage_v[~flagged].max() < 6


def test_the_quick_history_is_the_same_cell_as_the_10_hz_run():
    design = CellDesign.random(4, wave_mm=3)
    history, run = simulate_history(design, 9, 7200, [5]), Cell(design, 9).run(7200, [5])
    measured_a = (run.rod_drop_uv / ideal_drop_uv(1, run.rod_temperature_c)).reshape(-1, 600)
    voltage_v = run.cell_voltage_v.reshape(-1, 600)
    assert history.minutes.time_s[[0, -1]] == approx([60, 7200])
    assert history.minutes.rod_current_a[:, 0] == approx(measured_a.mean(1), abs=4)
    assert history.minutes.cell_voltage_v == approx(voltage_v.mean(1), abs=2e-4)
    assert np.mean(history.current_noise_a[:, 0] / measured_a.std(1)) == approx(1, abs=0.02)
    assert np.mean(history.voltage_noise_v / voltage_v.std(1)) == approx(1, abs=0.02)


def test_waves_show_in_a_rod_and_largely_cancel_in_the_voltage():
    calm, rough = (Cell(CellDesign(wave_mm=mm), 3).run(600, range(40)) for mm in (0, 5))
    wave_mm = (rough.rod_current_a / calm.rod_current_a - 1).std() / 0.016
    assert 1 < wave_mm < 5
    assert (rough.cell_voltage_v - calm.cell_voltage_v).std() < 0.3 * 0.0316 * wave_mm


def test_real_taps_add_thermo_emf_and_a_new_gain_with_each_rod():
    run = Cell(CellDesign(first_change_h=1), 2).run(DAY_S // 2)
    ideal_uv = ideal_drop_uv(run.rod_current_a, run.rod_temperature_c)[:, 0]
    error_uv = run.rod_drop_uv[:, 0] - ideal_uv
    assert 6 < error_uv[0] < 70
    gain_error_before, gain_error_after = (
        np.polyfit(ideal_uv[r], error_uv[r], 1)[0] for r in np.s_[:99, -99:]
    )
    assert abs(gain_error_before) < 1e-9 < 1e-4 < abs(gain_error_after) < 0.08


@pytest.mark.parametrize("seed", range(6))
def test_other_plants_cells_stay_in_their_band(seed):
    design = CellDesign.random(seed, **NO_FAULTS)
    minutes = simulate_history(design, seed, DAY_S).minutes
    assert 200 <= design.line_current_ka <= 500
    assert design.anode_effect_wt_pct < minutes.alumina_wt_pct.min() < minutes.alumina_wt_pct.max() < 4.2
    assert 3.7 < np.median(minutes.cell_voltage_v) < 4.6


@pytest.mark.parametrize(
    "attempt", [lambda: CellDesign(anodes=50), lambda: Cell().run(15), lambda: Cell().run(10, [40])]
)
def test_impossible_requests_are_refused(attempt):
    with pytest.raises(ValueError, match="not"):
        attempt()
