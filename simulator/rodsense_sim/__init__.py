"""The simulated world: cell physics, chips, wire, instruments and lab."""
