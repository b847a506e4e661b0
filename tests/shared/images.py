"""Model images for tests that need a board to run one, and no training."""

import numpy as np

from rodsense.training import quantising
from rodsense_core import kernel
from rodsense_core.calibration import Calibration


def random_model(seed, centres, inputs):
    """No centre is far enough from any point to be skipped."""
    random = np.random.default_rng(seed)
    features = tuple(axis % 2 for axis in range(inputs))
    return quantising.RbfModel(
        features=features,
        low=np.array([(2000.0, 3.5)[feature] for feature in features]),
        high=np.array([(16000.0, 4.8)[feature] for feature in features]),
        gamma=1.0,
        centres=random.random((centres, inputs)),
        weights=random.normal(0, 0.05, centres),
        linear=random.normal(0, 0.05, inputs),
        offset=2.5,
        band_wt_pct=0.2,
    )


def random_image(seed=0, centres=20, inputs=2, fallback=False):
    sections = [quantising.table_section(), quantising.cell_section(Calibration(5, 8000))]
    for index in range(1 + fallback):
        sections += quantising.model_sections(index, random_model(seed + index, centres, inputs))
    return quantising.pack_image(sections)


def largest_image(seed=0):
    """A main and a fallback model, each as large as the format allows."""
    return random_image(seed, kernel.MAX_CENTRES, kernel.MAX_INPUTS, fallback=True)
