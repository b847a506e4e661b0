"""The cell's equations against check values that were worked out apart from this code."""

import numpy as np
import pytest
from pytest import approx

from rodsense_sim.cell import CellDesign
from rodsense_sim.cell.anodes import active_share
from rodsense_sim.cell.bath import Bath
from rodsense_sim.cell.control import FeedControl, normalised_v
from rodsense_sim.cell.noise import bubbles
from rodsense_sim.cell.rods import ideal_drop_uv
from rodsense_sim.cell.trend import BUBBLES_LEFT_IN_A_STEP
from rodsense_sim.cell.voltage import Electrolyte

REFERENCE = CellDesign()


def solve(alumina_wt_pct=2.5, acd_cm=4.5, temperature_c=960.0, alf3_wt_pct=11.0, load=1.0):
    """Rod currents and cell voltage of the reference cell."""
    every = np.ones((1, 40))
    electrolyte = Electrolyte(REFERENCE, alumina_wt_pct * every, temperature_c, alf3_wt_pct)
    density, voltage_v = electrolyte.share_current(
        np.array([load]), acd_cm * every, every, every[0], every / 2
    )
    return density[0] * 8000 / 0.686, voltage_v[0]


def first_anode(value, others):
    return np.array([value] + [others] * 39)


@pytest.mark.parametrize(
    (
        "alumina",
        "reversible",
        "surface",
        "concentration",
        "bath",
        "bubble",
        "conductivity",
        "critical",
        "total",
    ),
    [
        (1.6, 1.239, 0.512, 0.038, 1.241, 0.421, 2.213, 1.334, 4.325),
        (1.8, 1.235, 0.505, 0.034, 1.246, 0.258, 2.204, 1.452, 4.152),
        (2.0, 1.231, 0.500, 0.031, 1.251, 0.219, 2.195, 1.564, 4.106),
        (2.5, 1.224, 0.487, 0.025, 1.263, 0.190, 2.173, 1.822, 4.064),
        (3.0, 1.218, 0.477, 0.022, 1.276, 0.181, 2.152, 2.054, 4.048),
        (4.0, 1.210, 0.461, 0.017, 1.302, 0.176, 2.109, 2.468, 4.040),
        (5.0, 1.204, 0.449, 0.015, 1.328, 0.175, 2.067, 2.832, 4.045),
        (6.0, 1.199, 0.439, 0.013, 1.355, 0.177, 2.026, 3.161, 4.057),
    ],
)
def test_voltage_components(
    alumina, reversible, surface, concentration, bath, bubble, conductivity, critical, total
):
    electrolyte = Electrolyte(REFERENCE, np.array(alumina), 960.0, 11.0)
    drops = electrolyte.drops(np.array(0.686), np.array(4.5))
    assert [
        electrolyte.reversible_v,
        drops.surface_v,
        drops.concentration_v,
        drops.bath_v,
        drops.bubbles_v,
        electrolyte.conductivity_s_cm,
        electrolyte.critical_a_cm2,
        electrolyte.cathode_overvoltage_v(1.0),
        solve(alumina)[1],
    ] == approx(
        [reversible, surface, concentration, bath, bubble, conductivity, critical, 0.074, total], abs=1e-3
    )
    assert electrolyte.saturation_wt_pct == approx(8.27, abs=0.005)


def test_voltage_sensitivities():
    base_v = solve()[1]
    assert solve(acd_cm=5.5)[1] - base_v == approx(0.316, abs=0.001)
    assert solve(temperature_c=965)[1] - base_v == approx(-0.006, abs=0.001)
    assert solve(alf3_wt_pct=12)[1] - base_v == approx(0.022, abs=0.001)
    assert base_v - (solve(load=1.02)[1] - solve(load=0.98)[1]) / 0.04 == approx(1.59, abs=0.02)
    assert min(np.arange(3, 5, 0.02), key=lambda alumina: solve(alumina)[1]) == approx(3.98, abs=0.05)


@pytest.mark.parametrize(
    ("acd_cm", "alumina", "current_a"),
    [
        (4.4, 2.5, 8131),
        (4.6, 2.5, 7873),
        (5.5, 2.5, 6895),
        (4.5, 3.0, 8063),
        (4.5, 2.4, 7979),
        (4.5, 2.0, 7831),
        (4.5, 1.7, 7469),
    ],
)
def test_current_sharing(acd_cm, alumina, current_a):
    currents_a, _ = solve(first_anode(alumina, 2.5), first_anode(acd_cm, 4.5))
    assert currents_a[0] == approx(current_a, abs=3)
    assert currents_a.sum() == approx(320_000)


def test_a_rod_current_says_nothing_of_cell_wide_alumina():
    assert solve(1.8)[0] == approx(8000)


def test_an_unfed_bath_loses_alumina_at_faradays_rate():
    assert REFERENCE.nominal_feed_kg_h == approx(190.7, abs=0.05)
    bath = Bath(CellDesign(sludge_share=0), 6.0)
    for _ in range(30):
        alumina = bath.advance(np.zeros((12, 5)), np.full(5, 190.7 / 3600 / 5))
    assert (alumina[-1] - alumina[-7]) == approx(-0.045, abs=0.001)


def test_a_shot_dissolves_in_two_stages_spreads_and_is_conserved():
    fed, unfed = Bath(CellDesign(sludge_share=0), 2.5), Bath(CellDesign(sludge_share=0), 2.5)
    nothing, shot = np.zeros((12, 5)), np.zeros((12, 5))
    shot[0, 0] = 70  # 1 wt% of the bath
    gain = fed.advance(shot, nothing[0]) - unfed.advance(nothing, nothing[0])
    elapsed_s = np.arange(10, 121, 10)
    expected = 1 - 0.4 * np.exp(-elapsed_s / 30) - 0.6 * np.exp(-0.002 * elapsed_s)
    assert gain.mean(1) == approx(expected, abs=1e-4)
    assert (np.diff(gain[-1]) < 0).all()
    for _ in range(180):
        gain = fed.advance(nothing, nothing[0]) - unfed.advance(nothing, nothing[0])
    assert gain[-1] == approx(1, abs=1e-4)
    assert fed.alumina_kg - unfed.alumina_kg == approx(70)


def test_the_quiet_feed_cycle():
    design = CellDesign(feeders=1, sludge_share=0, trigger_mv_min=1.5, slope_means=3)
    bath, control, alumina, feeds = Bath(design, 2.4), FeedControl(design), [], []
    for _ in range(720):
        feeds.append(control.feed_kg_h)
        block = bath.advance(np.full((12, 1), feeds[-1] / 360), np.array([design.nominal_feed_kg_h / 3600]))
        alumina.append(block.mean())
        control.observe(normalised_v(solve(block.mean())[1], 1.0), frozen=False)
    settled = np.array(alumina[200:])
    assert [settled.min(), settled.max(), settled.std()] == approx([2.06, 2.64, 0.19], abs=0.025)
    assert 2 * np.diff(np.flatnonzero(np.diff(feeds) > 0)).mean() == approx(94, abs=1.5)


def test_a_frozen_slope_ignores_a_beam_move():
    control = FeedControl(REFERENCE)
    for block in range(30):
        control.observe(4 + 0.001 * block + 0.04 * (block >= 25), frozen=block == 25)
    assert control.slope_mv_min == approx(0.5)


def test_a_new_anode_thaws():
    hours = np.array([-0.1, 1, 4, 8, 16, 24])
    assert active_share(3600 * hours) == approx([0, 0.07, 0.31, 0.58, 0.86, 0.96], abs=0.006)


def test_rod_drop():
    assert ideal_drop_uv(8000, np.array([60, 100, 150])) == approx([1362, 1551, 1787], abs=0.6)


def test_bubbles_have_unit_variance_in_their_band():
    noise = bubbles(seed=1, source=0, start_s=0, duration_s=36_000)
    power, hz = abs(np.fft.rfft(noise)) ** 2, np.fft.rfftfreq(len(noise), 0.1)
    assert noise.std() == approx(1, abs=0.01)
    assert power[(hz > 0.48) & (hz < 2.02)].sum() > 0.99 * power.sum()
    assert noise.reshape(-1, 100).mean(1).std() == approx(BUBBLES_LEFT_IN_A_STEP, rel=0.1)
    assert abs(np.corrcoef(noise, bubbles(1, 1, 0, 36_000))[0, 1]) < 0.02
