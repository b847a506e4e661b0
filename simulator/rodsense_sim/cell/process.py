"""The cell in closed loop, ten seconds a step. Bubbles and waves are too quick for it and are added later."""

import math
from typing import NamedTuple

import numpy as np

from rodsense_sim.cell.anodes import Anodes
from rodsense_sim.cell.bath import Bath
from rodsense_sim.cell.beam import Beam
from rodsense_sim.cell.control import BeamControl, FeedControl, Phase, normalised_v
from rodsense_sim.cell.design import (
    BLOCK_S,
    BLOCK_STEPS,
    DAY_S,
    HOUR_S,
    STEP_S,
    CellDesign,
    Floats,
    random_stream,
)
from rodsense_sim.cell.events import Event, EventKind
from rodsense_sim.cell.feeders import Feeders
from rodsense_sim.cell.surroundings import Surroundings
from rodsense_sim.cell.voltage import Electrolyte

CASCADE_SHARE = 0.25  # with this many anodes passivated, the rest cannot carry the current
QUENCHED_S = 900  # how long the gas film stays away after an anode effect is put out
LEANEST_WT_PCT = 0.8  # the correlations end here


class Steps(NamedTuple):
    """Values at the end of each step; the feed rate holds throughout it. The first two are [step, anode]."""

    rod_current_a: Floats
    local_alumina_wt_pct: Floats
    cell_voltage_v: Floats
    line_current_ka: Floats
    feed_kg_h: Floats
    beam_mm: Floats
    alumina_wt_pct: Floats
    wave_mm: Floats


class Process:
    def __init__(self, design: CellDesign, seed: int) -> None:
        self._design = design
        self._random = random_stream(seed, "process")
        self.events: list[Event] = []
        self.anodes = Anodes(design, seed, self.events)
        self._beam = Beam(design, seed, self.events)
        self._feeders = Feeders(design, seed, self.events)
        self._surroundings = Surroundings(design, seed)
        self._bath = Bath(design, design.anode_effect_wt_pct + self._random.uniform(0.9, 1.2))
        self._feed_control = FeedControl(design)
        self._beam_control: BeamControl | None = None

        # An anode between two feeders draws on both zones.
        middles = (np.arange(design.feeders) + 0.5) / design.feeders
        self._zone_shares = np.array(
            [np.interp(design.anode_places, middles, zone) for zone in np.eye(design.feeders)]
        )
        self._step_starts_s = STEP_S * np.arange(BLOCK_STEPS, dtype=np.float64)
        self._time_s = 0
        self._feed_kg_h = self._feed_control.feed_kg_h
        self._density_a_cm2 = np.full(design.anodes, design.current_density_a_cm2)
        self._burning_a_cm2 = self._density_a_cm2
        self._effect = Event(EventKind.ANODE_EFFECT, -DAY_S, -DAY_S)
        self._effect_v = 0.0
        self._change = Event(EventKind.ANODE_CHANGE, -DAY_S, -DAY_S)

    def advance(self) -> Steps:
        """The next block."""
        design, anodes = self._design, self.anodes
        times_s = self._time_s + self._step_starts_s
        around = self._surroundings.advance()
        feed_kg_h = self._commanded_feed_kg_h()
        fed_kg = self._feeders.deliver(self._time_s, feed_kg_h, around.powder_density)
        kg_s_per_a_cm2 = design.nominal_feed_kg_h / HOUR_S / design.anodes / design.current_density_a_cm2
        consumed_kg_s = self._zone_shares @ self._burning_a_cm2 * (kg_s_per_a_cm2 * around.efficiency)
        zones_wt_pct = self._bath.advance(fed_kg, consumed_kg_s)
        local_wt_pct = (zones_wt_pct + around.zone_offsets_wt_pct) @ self._zone_shares
        local_wt_pct = np.maximum(local_wt_pct, LEANEST_WT_PCT)

        electrolyte = Electrolyte(design, local_wt_pct, around.temperature_c, around.alf3_wt_pct)
        active = anodes.active(times_s)
        passivated = (local_wt_pct <= design.anode_effect_wt_pct) | (
            self._density_a_cm2 >= electrolyte.critical_a_cm2
        )
        if self._time_s >= self._effect.end_s + QUENCHED_S and passivated.any():
            cascading = passivated.mean(1) >= CASCADE_SHARE
            if cascading.any():
                self._begin_anode_effect(int(times_s[cascading.argmax()]))
                passivated[times_s >= self._effect.start_s] = False
            active = np.where(passivated, active * anodes.passivated_share, active)

        opened_mm, beam_mm = self._beam.advance(self._time_s)
        acd_cm = anodes.acd_cm + (opened_mm / 10 + around.heave_cm)[:, None]
        guess_a_cm2 = self._density_a_cm2 * around.load[:, None]
        density_a_cm2, voltage_v = electrolyte.share_current(
            around.load, acd_cm, active, anodes.resistance, guess_a_cm2
        )
        self._density_a_cm2 = density_a_cm2[-1] / around.load[-1]
        burning_a_cm2 = density_a_cm2 * active
        self._burning_a_cm2 = burning_a_cm2.sum(0) / BLOCK_STEPS
        anodes.burn(self._burning_a_cm2, around.load.sum() / BLOCK_STEPS)
        current_a = burning_a_cm2 * (design.anode_current_a / design.current_density_a_cm2)
        if self._time_s < self._effect.end_s:
            self._apply_anode_effect(times_s, current_a, voltage_v)

        unsettled = math.exp((self._change.start_s - self._time_s) / (3 * HOUR_S))
        wave_mm = around.wave * (design.wave_mm * (1 + 1.5 * unsettled))
        self._time_s += BLOCK_S
        for change in anodes.replace_spent(self._time_s):
            self._after_anode_change(change)
        self._control(normalised_v(voltage_v, around.load).sum() / BLOCK_STEPS, wave_mm[-1])
        return Steps(
            rod_current_a=current_a,
            local_alumina_wt_pct=local_wt_pct,
            cell_voltage_v=voltage_v,
            line_current_ka=around.load * design.line_current_ka,
            feed_kg_h=feed_kg_h,
            beam_mm=beam_mm,
            alumina_wt_pct=zones_wt_pct.sum(1) / design.feeders,
            wave_mm=wave_mm,
        )

    def _commanded_feed_kg_h(self) -> Floats:
        """A new rate starts at any step, so that changes do not line up with a recorder's minutes."""
        feed_kg_h = np.full(BLOCK_STEPS, self._feed_kg_h)
        if self._feed_kg_h != self._feed_control.feed_kg_h:
            self._feed_kg_h = self._feed_control.feed_kg_h
            feed_kg_h[self._random.integers(BLOCK_STEPS) :] = self._feed_kg_h
        return feed_kg_h

    def _control(self, mean_v: float, wave_mm: float) -> None:
        mean_v += self._random.normal(0, 0.0005 * wave_mm)  # what two minutes' averaging leaves of the wave
        # A disturbance spoils its own block's mean, and so the rise to the next one too.
        since_s = self._time_s - 2 * BLOCK_S
        busy_until_s = max(self._beam.tapping_until_s, self._change.end_s, self._effect.end_s + QUENCHED_S)
        disturbed = busy_until_s > since_s or self._beam.moved_s >= since_s
        feed = self._feed_control
        feed.observe(mean_v, disturbed)
        if self._beam_control is None:
            self._beam_control = BeamControl(self._design, target_v=mean_v)
        lean = feed.slope_mv_min > self._design.trigger_mv_min / 2
        if move_mm := self._beam_control.trim_mm(mean_v, disturbed, lean):
            self._beam.trim(self._time_s, move_mm)

    def _after_anode_change(self, change: Event) -> None:
        assert change.index is not None
        self._change = change
        self._bath.add_crust(int(self._zone_shares[:, change.index].argmax()), self._random.uniform(10, 50))
        if self._beam_control:
            self._beam_control.add_voltage(
                self._random.uniform(0.05, 0.15), self._random.uniform(1, 4) * HOUR_S
            )

    def _begin_anode_effect(self, start_s: int) -> None:
        """The crew breaks in crust, and the controller overfeeds."""
        design, random = self._design, self._random
        self._effect = Event(EventKind.ANODE_EFFECT, start_s, start_s + STEP_S * int(random.integers(1, 13)))
        self._effect_v = 10 + random.lognormal(math.log(4), 0.9)
        self.events.append(self._effect)
        self._feeders.repair(self._time_s + BLOCK_S)
        self._bath.add_crust(slice(None), random.uniform(0.004, 0.008) * design.bath_kg / design.feeders)
        self._feed_control.begin(Phase.OVERFEED)

    def _apply_anode_effect(self, times_s: Floats, current_a: Floats, voltage_v: Floats) -> None:
        """The current arcs through a gas film, wherever it can."""
        during = (times_s >= self._effect.start_s) & (times_s < self._effect.end_s)
        voltage_v[during] = self._effect_v * self._random.uniform(0.9, 1.1, during.sum())
        erratic_a = current_a[during] * self._random.lognormal(0, 0.3, current_a[during].shape)
        current_a[during] = erratic_a * (current_a[during].sum(1) / erratic_a.sum(1))[:, None]
