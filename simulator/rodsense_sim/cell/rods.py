"""What a sensor on an anode rod meets: the rod's temperature, and the drop between two taps."""

import numpy as np
from numpy.typing import NDArray

from rodsense_sim.cell.design import DAY_S, HOUR_S, Floats, random_stream

AMBIENT_C = 30.0
# Alloy 1350 in the handbook's form, at 20 °C: the firmware's form, from 0 °C, is tested against it.
RESISTIVITY_20_OHM_M = 2.873e-8
COEFFICIENT_20_PER_K = 0.00403
SECTION_M2 = 0.14 * 0.14
TAP_SPACING_M = 0.1
SEEBECK_UV_K = 3.5  # copper leads on aluminium


def ideal_drop_uv(current_a: Floats, temperature_c: Floats) -> Floats:
    resistivity_ohm_m = RESISTIVITY_20_OHM_M * (1 + COEFFICIENT_20_PER_K * (temperature_c - 20))
    return 1e6 * current_a * resistivity_ohm_m * TAP_SPACING_M / SECTION_M2


def rod_state(
    seed: int, anode: int, time_s: Floats, changes: NDArray[np.int64], age_s: Floats
) -> tuple[Floats, Floats, Floats]:
    """Temperature in °C, the taps' gain, and their thermo-EMF in µV. Each new rod has its own."""
    fittings = range(changes[0], changes[-1] + 1)
    randoms = [random_stream(seed, "rod", anode, fitting) for fitting in fittings]
    drawn = np.array([(r.uniform(70, 125), r.normal(1, 0.02), r.uniform(2, 15)) for r in randoms])
    hot_c, gain, across_taps_k = drawn[changes - changes[0]].T
    age_s = np.maximum(age_s, 0)
    # The rod creeps towards the bath as its anode burns, and feels the potroom's day and night.
    settled_c = hot_c + 0.6 * age_s / DAY_S + 4 * np.sin(2 * np.pi * time_s / DAY_S)
    rise_k = (settled_c - AMBIENT_C) * (1 - np.exp(-age_s / (2.5 * HOUR_S)))
    emf_uv = SEEBECK_UV_K * across_taps_k * rise_k / (hot_c - AMBIENT_C)
    return AMBIENT_C + rise_k, np.where(changes == 0, 1.0, gain), emf_uv
