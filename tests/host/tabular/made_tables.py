"""Small tables whose right answers are known."""

import csv
import io

import numpy as np
import pandas as pd


def kiln(rows=120, seed=0):
    """strength = 2 heat + 3 for the grade "rich", with no noise."""
    random = np.random.default_rng(seed)
    heat, grade = random.uniform(1, 9, rows).round(2), random.choice(["lean", "rich"], rows)
    return pd.DataFrame(
        {"heat": heat, "grade": grade, "strength": (2 * heat + 3 * (grade == "rich")).round(2)}
    )


def pipe(rows=200, delay=9, seed=0):
    """What leaves is what entered `delay` minutes before."""
    inlet = np.random.default_rng(seed).uniform(0, 1, rows + delay).round(3)
    times = pd.date_range("2026-03-20", periods=rows, freq="min")
    return pd.DataFrame({"time": times, "inlet": inlet[delay:], "outlet": inlet[:-delay]})


def saved(frame, path, **options):
    frame.to_csv(path, **{"index": False} | options)
    return path


def printed(result, column="prediction"):
    assert result.code == 0, result.err
    return [row[column] for row in csv.DictReader(io.StringIO(result.out))]


def printed_numbers(result, column="prediction"):
    return np.array([float(cell or "nan") for cell in printed(result, column)])
