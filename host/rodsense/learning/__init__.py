"""The one numerical core behind `host train`, `host compare` and `rodsense.estimators`.

Inputs are `x[row, input]`. A target is `y[row]` or `y[row, output]`, and predictions take its shape.
"""
