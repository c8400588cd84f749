"""Scikit-learn's estimator protocol, without importing it: that takes longer than answering for twenty photos.

`clone`, `Pipeline` and the searches ask only for these methods.
"""

import inspect
from copy import deepcopy
from typing import Any, Self

import numpy as np

from fieldmark.core.types import Array


class Estimator:
    """The constructor's keywords are its parameters. What it learns ends in an underscore; its class declares it."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in sorted(inspect.signature(type(self)).parameters)}

    def set_params(self, **params: Any) -> Self:
        unknown = params.keys() - self.get_params().keys()
        if unknown:
            raise ValueError(f"{type(self).__name__} has no parameter {min(unknown)!r}; it has {[*self.get_params()]}.")
        vars(self).update(params)
        return self

    def unfitted(self) -> Self:
        """A new one with the same parameters."""
        return type(self)(**deepcopy(self.get_params()))

    def require_fitted(self) -> None:
        if not any(name.endswith("_") for name in vars(self)):
            from sklearn.exceptions import NotFittedError

            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first.")

    def __repr__(self) -> str:
        defaults = inspect.signature(type(self)).parameters
        changed = [f"{k}={v!r}" for k, v in self.get_params().items() if repr(v) != repr(defaults[k].default)]
        return f"{type(self).__name__}({', '.join(changed)})"


class TransformingEstimator(Estimator):
    def fit(self, X: Any, y: Any = None) -> Self:
        raise NotImplementedError

    def transform(self, X: Any) -> Any:
        raise NotImplementedError

    def fit_transform(self, X: Any, y: Any = None) -> Any:
        return self.fit(X, y).transform(X)

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags

        return Tags(None, TargetTags(required=False), transformer_tags=TransformerTags())


class ClassifyingEstimator(Estimator):
    def predict(self, X: Any) -> Array:
        raise NotImplementedError

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of best guesses that are right."""
        return float(np.average(self.predict(X) == np.ravel(y), weights=sample_weight))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())
