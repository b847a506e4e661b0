"""The rod equations: R = a (1 + b T) L / (W H), and I = U / R."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# What a rod can be. Anything outside is a slip of units.
LIMITS = {
    "width_mm": (30.0, 500.0),
    "height_mm": (30.0, 500.0),
    "tap_spacing_mm": (10.0, 1500.0),
    "resistivity_ohm_m": (1e-8, 3e-7),
    "coefficient_per_k": (0.0, 0.01),
}


def resistance_uohm(
    resistivity_ohm_m: float,
    coefficient_per_k: float,
    temperature_c: float,
    tap_spacing_mm: float,
    width_mm: float,
    height_mm: float,
) -> float:
    """Resistance between the taps. Resistivity (a) and its coefficient (b) refer to 0 °C, not 20 °C."""
    return (
        1e9
        * resistivity_ohm_m
        * (1 + coefficient_per_k * temperature_c)
        * tap_spacing_mm
        / (width_mm * height_mm)
    )


def current_a(drop_uv: "Any", resistance_uohm: "Any") -> "Any":
    """Of numbers, or of NumPy arrays."""
    return drop_uv / resistance_uohm
