"""Every learner and the mean on the same folds: what `host compare` prints and draws."""
