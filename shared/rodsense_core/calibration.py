"""What training measured of one cell. The defaults serve a board that has no model yet."""

FIELDS = (
    "window_min",
    "rod_current_a",
    "board_noise_v",
    "board_lean_v",
    "feed_kg_h",
    "line_current_ka",
    "back_emf_v",
    "beam_v_mm",
    "cell_noise_v",
    "cell_lean_v",
)


class Calibration:
    """Currents and the feed are the usual values. Each of them, and the beam's effect, is 0 if not recorded.

    A noise is that of a minute's change in voltage, and `lean` the rise a minute that sets off the alarm:
    `board` as a board measures the voltage, and `cell` once line current and beam are allowed for.
    """

    def __init__(
        self,
        window_min: float = 1,
        rod_current_a: float = 0,
        board_noise_v: float = 0.004,
        board_lean_v: float = 0.006,
        feed_kg_h: float = 0,
        line_current_ka: float = 0,
        back_emf_v: float = 1.65,
        beam_v_mm: float = 0,
        cell_noise_v: float = 0.004,
        cell_lean_v: float = 0.006,
    ) -> None:
        self.window_min = int(window_min)
        self.rod_current_a = rod_current_a
        self.board_noise_v = board_noise_v
        self.board_lean_v = board_lean_v
        self.feed_kg_h = feed_kg_h
        self.line_current_ka = line_current_ka
        self.back_emf_v = back_emf_v
        self.beam_v_mm = beam_v_mm
        self.cell_noise_v = cell_noise_v
        self.cell_lean_v = cell_lean_v
