"""The whole job on a simulated cell, by the same functions that the commands call."""
