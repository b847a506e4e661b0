import numpy as np


def smooth_problem(rows, inputs=3, outputs=None, noise=0.1, seed=0):
    """A smooth surface far from zero, so that a mistake in the intercept shows."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, inputs))
    mix = random.normal(size=(inputs, outputs or 1)) / np.sqrt(inputs)
    y = 5 + np.sin(x @ mix) + 0.3 * x[:, :1] * x[:, -1:] + noise * random.normal(size=(rows, outputs or 1))
    return x, y if outputs else y[:, 0]
