"""The learners as scikit-learn estimators. They leave input scaling to a pipeline.

>>> model = make_pipeline(StandardScaler(), KELMRegressorCV()).fit(x, y)
"""

from rodsense.estimators.autoencoders import ELMAutoencoder, OCIELMAutoencoder
from rodsense.estimators.deep import (
    DeepOCIELMClassifier,
    DeepOCIELMRegressor,
    MLELMClassifier,
    MLELMRegressor,
)
from rodsense.estimators.elm import (
    CIELMClassifier,
    CIELMRegressor,
    ELMClassifier,
    ELMRegressor,
    IELMClassifier,
    IELMRegressor,
    OCIELMClassifier,
    OCIELMRegressor,
)
from rodsense.estimators.kernel import (
    KELMClassifier,
    KELMClassifierCV,
    KELMRegressor,
    KELMRegressorCV,
    LSSVMClassifier,
    LSSVMRegressor,
)

__all__ = [
    "CIELMClassifier",
    "CIELMRegressor",
    "DeepOCIELMClassifier",
    "DeepOCIELMRegressor",
    "ELMAutoencoder",
    "ELMClassifier",
    "ELMRegressor",
    "IELMClassifier",
    "IELMRegressor",
    "KELMClassifier",
    "KELMClassifierCV",
    "KELMRegressor",
    "KELMRegressorCV",
    "LSSVMClassifier",
    "LSSVMRegressor",
    "MLELMClassifier",
    "MLELMRegressor",
    "OCIELMAutoencoder",
    "OCIELMClassifier",
    "OCIELMRegressor",
]
