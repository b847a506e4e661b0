"""A mass-balance observer: an extended Kalman filter that feed drives and the voltage corrects.

Its states are the margin `m` (wt% of alumina above the pole of the voltage curve, curve / m + tilt * m), the
feeders' bias `b`, and `v`, the true voltage less the last one measured. Only the voltage's changes count,
so the anode-cathode distance drops out, and the level of `m` shows in the curve's bend.

Nothing here branches. The board passes numbers and `max`; the host passes NumPy arrays and `maximum`, and
so runs every observer over many stretches of time at once.
"""

from rodsense_core.native import const

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

SETTINGS = const(10)
STATES = const(11)
MAX_OBSERVERS = const(12)
RATE_WT_PCT_MIN = 0.045  # how fast alumina falls with no feed; the lab samples correct the scale


def starting_state(settings: "Any", at_lean_limit: bool) -> "Any":
    """m, b, v, their six covariances, the feed that is dissolving, and the recent surprise."""
    return 0.5 if at_lean_limit else 1.0, 0.0, 0.0, 0.05, 0.0, 0.0, settings[4], 0.0, 0.01, 0.0, 0.0


def observe(state: "Any", settings: "Any", drive: "Any", larger: "Any") -> "Any":
    """The state one minute on. `drive` is from `Features`."""
    m, b, v, mm, mb, mv, bb, bv, vv, dissolving, surprise = state
    curve, tilt, dissolves, stray, bias, wander, noise, drift, crust_wt_pct, pull = settings
    excess, crust, rise, doubt, blind = drive
    rate = RATE_WT_PCT_MIN

    # The feed controller holds the cell near a margin of 1, and far from the flat of the curve.
    rich = larger(m - 1.7, 0.0)
    dissolving = dissolving + (excess - dissolving) * dissolves
    b = 0.999 * b - 0.002 * rich
    fed = rate * (0.6 * dissolving + 0.4 * excess + b) + crust_wt_pct * crust
    after = larger(m + fed + (1 - m) * pull - 0.02 * rich, 0.25)
    steepness = curve / (after * after)
    slope = tilt - steepness
    by_m, by_b = curve / (m * m) - steepness, rate * slope
    v = v + (after - m) * (tilt - curve / (m * after)) + drift - rise

    # A voltage that keeps rising faster than expected means that the feed is not arriving.
    starved = larger(surprise - 0.35, 0.0) ** 2
    unmetered = stray + 0.008 * crust + 0.0006 * starved
    vm, vb = by_m * mm + by_b * mb + mv, by_m * mb + by_b * bb + bv
    vv = vv + by_m * (vm + mv) + by_b * (vb + bv) + slope * slope * unmetered + wander + doubt
    mv, bv = vm + rate * vb + slope * unmetered, 0.999 * vb
    mm, mb = mm + rate * (2 * mb + rate * bb) + unmetered, 0.999 * (mb + rate * bb)
    bb = 0.998 * bb + 0.002 * bias + 0.0009 * starved

    noise = noise + blind
    spread = vv + noise
    surprise = 0.9 * surprise - 0.1 * v / (spread + v * v / 9) ** 0.5
    gain_m, gain_b, left = mv / spread, bv / spread, noise / spread
    m, b = larger(after - gain_m * v, 0.25), b - gain_b * v
    mm, mb, bb = mm - gain_m * mv, mb - gain_m * bv, bb - gain_b * bv
    return m, b, v * left, mm, mb, mv * left, bb, bv * left, vv * left, dissolving, surprise
