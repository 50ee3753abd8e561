"""river's estimators. Their state is stored as the plain numbers that they were fed, and they are made again from it.

river takes a second to import, and is not needed until a site has a day of history.
"""

from collections.abc import Sequence
from typing import Any

PRIOR_PRECISION = 1e-4  # of the regression's weights: next to no opinion


def quantile(values: Sequence[float], share: float) -> float:
    from river.stats import RollingQuantile

    window = RollingQuantile(share, len(values))
    for value in values:
        window.update(value)
    return float(window.get() or 0.0)


class Regression:
    """Bayesian linear regression, with the spread of the errors that it made before it learned each example."""

    def __init__(self, examples: Sequence[tuple[float, ...]], settled_after: int) -> None:
        """An example is its features, then its target."""
        from river.linear_model import BayesianLinearRegression
        from river.stats import Var

        self._model: Any = BayesianLinearRegression(alpha=PRIOR_PRECISION)
        self._errors, self._settled_after, self.count = Var(), settled_after, 0
        self.first = examples[0]
        for example in examples:
            self.learn(example)

    def expect(self, features: Sequence[float]) -> tuple[float, float]:
        """The prediction and the usual error."""
        return float(self._model.predict_one(dict(enumerate(features)))), float(self._errors.get()) ** 0.5

    def learn(self, example: tuple[float, ...]) -> None:
        *features, target = example
        if self.count >= self._settled_after:
            self._errors.update(target - self.expect(features)[0])
        self._model.learn_one(dict(enumerate(features)), target)
        self.count += 1
