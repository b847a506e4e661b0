"""One minute of signals, and the estimate made from it: the two ends of the predictor."""

NAN = float("nan")
MINUTE_S = 60


class Minute:
    """Means over one minute, and the standard deviation of its frames. NaN is a missing value.

    `beam_mm` wraps at BEAM_WRAP_MM in a board's log, so only its changes mean anything.
    """

    def __init__(
        self,
        rod_current_a: float = NAN,
        cell_voltage_v: float = NAN,
        rod_temperature_c: float = NAN,
        line_current_ka: float = NAN,
        feed_kg_h: float = NAN,
        beam_mm: float = NAN,
        current_noise_a: float = NAN,
        voltage_noise_v: float = NAN,
        status: int = 0,
    ) -> None:
        self.rod_current_a = rod_current_a
        self.cell_voltage_v = cell_voltage_v
        self.rod_temperature_c = rod_temperature_c
        self.line_current_ka = line_current_ka
        self.feed_kg_h = feed_kg_h
        self.beam_mm = beam_mm
        self.current_noise_a = current_noise_a
        self.voltage_noise_v = voltage_noise_v
        self.status = status


BEAM_WRAP_MM = 600.0


class Estimate:
    """Alumina, and half the width of its 90 % band. Both are NaN where `status` says why there is none."""

    def __init__(self, alumina_wt_pct: float = NAN, band_wt_pct: float = NAN, status: int = 0) -> None:
        self.alumina_wt_pct = alumina_wt_pct
        self.band_wt_pct = band_wt_pct
        self.status = status
