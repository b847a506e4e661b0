"""The alumina balance of each feeder's zone: dissolving, consumption and mixing."""

import numpy as np

from rodsense_sim.cell.design import BLOCK_STEPS, HOUR_S, STEP_S, CellDesign, Floats

FAST_DISSOLUTION_S = 30.0


class Bath:
    """The balance is linear, so one matrix takes a whole block's feed to its concentrations."""

    def __init__(self, design: CellDesign, alumina_wt_pct: float) -> None:
        self._zones = zones = design.feeders
        self._wt_pct_per_kg = 100 * zones / design.bath_kg
        # Fed alumina waits in three pools: loose grains, rafts of crust, and sludge.
        floating = 1 - design.sludge_share
        shares = np.array(
            [floating * (1 - design.slow_share), floating * design.slow_share, design.sludge_share]
        )
        rates_per_s = np.array(
            [1 / FAST_DISSOLUTION_S, design.slow_dissolution_per_s, 1 / (design.sludge_return_h * HOUR_S)]
        )
        steady_kg = shares / rates_per_s * design.nominal_feed_kg_h / HOUR_S / zones
        self._state_kg = np.repeat([*steady_kg, alumina_wt_pct / self._wt_pct_per_kg], zones)

        dissolving = np.diag([*-rates_per_s, 0.0])
        dissolving[3, :3] = rates_per_s
        neighbours = np.eye(zones, k=1) + np.eye(zones, k=-1)
        mixing = (neighbours - np.diag(neighbours.sum(1))) / (60 * design.mixing_min)
        per_s = np.kron(dissolving, np.eye(zones)) + np.kron(np.diag([0, 0, 0, 1]), mixing)
        one_step = np.linalg.matrix_power(np.eye(4 * zones) + per_s * STEP_S / 1024, 1024)

        # Columns: the state, each step's feed, and one step's consumption.
        state = np.eye(4 * zones, (4 + BLOCK_STEPS + 1) * zones)
        dissolved = []
        for step in range(BLOCK_STEPS):
            state[: 3 * zones, (4 + step) * zones : (5 + step) * zones] += np.kron(
                shares[:, None], np.eye(zones)
            )
            state = one_step @ state
            state[-zones:, -zones:] -= np.eye(zones)
            dissolved.append(state[-zones:])
        self._response = np.vstack([state, *dissolved])

    @property
    def alumina_kg(self) -> float:
        """Dissolved or not."""
        return float(self._state_kg.sum())

    def add_crust(self, zone: int | slice, mass_kg: float) -> None:
        self._state_kg.reshape(4, -1)[1, zone] += mass_kg

    def advance(self, fed_kg: Floats, consumed_kg_s: Floats) -> Floats:
        """Dissolved alumina in wt% [step, zone], given the feed [step, zone] and the consumption [zone]."""
        result: Floats = self._response @ np.concatenate(
            [self._state_kg, fed_kg.ravel(), consumed_kg_s * STEP_S]
        )
        self._state_kg = result[: 4 * self._zones]
        return result[4 * self._zones :].reshape(BLOCK_STEPS, -1) * self._wt_pct_per_kg
