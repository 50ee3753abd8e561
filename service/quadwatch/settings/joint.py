"""Settings for the models that judge readings together."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from quadwatch.settings.section import Section

Combiner = Literal[
    "majority", "maximum", "soft-vote", "weighted-ols", "weighted-ridge", "weighted-knn", "weighted-rmse", "stacking"
]
JointMethod = Literal["default", "off", "fuzzy-art", Combiner]

Vigilance = Annotated[float, Field(gt=0, lt=1)]
LearningRate = Annotated[float, Field(gt=0, le=1)]
Minutes = Annotated[int, Field(ge=1, le=60)]


class JointSettings(Section):
    joint_method: Annotated[JointMethod, BeforeValidator(lambda text: str(text).strip().lower())] = "off"
    joint_interval_minutes: Minutes = 5
    joint_vigilance: Vigilance = 0.75
    joint_learning_rate: LearningRate = 0.5
