"""Training on any table of examples, and predicting for another.

`examples.read_examples` reads the table, `training.train_table` gives a `model.TableModel`, and
`predicting.predict_table` applies it.
"""
