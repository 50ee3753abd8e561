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
    """What judges a zone's readings together: `off`, `default`, `fuzzy-art` or an ensemble. A change relearns."""
    joint_interval_minutes: Minutes = 5
    """The time between two such judgements, up to 60."""
    joint_vigilance: Vigilance = 0.75
    """For Fuzzy ART: a higher value makes more categories."""
    joint_learning_rate: LearningRate = 0.5
    """For Fuzzy ART: how fast a category follows its members."""
