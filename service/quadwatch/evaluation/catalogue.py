"""The methods that `quadwatch evaluate` compares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import partial
from importlib.util import find_spec
from typing import Any, Literal, get_args

from quadwatch.domain.errors import UsageError
from quadwatch.evaluation import fitting
from quadwatch.methods.one_class import SVM, Forest, Network
from quadwatch.methods.ssad import SSAD
from quadwatch.methods.ssdo import SSDO
from quadwatch.settings.joint import Combiner

Family = Literal["unsupervised", "semi-supervised", "supervised"]


@dataclass(frozen=True)
class Method:
    family: Family
    fit: Callable[..., fitting.Scorer]  # an unsupervised one takes no labels
    module: str = "sklearn.ensemble"  # imported before the clock starts
    is_raw: bool = False  # takes the readings as they are, missing ones too, and not standardised

    @property
    def package(self) -> str:
        return self.module.partition(".")[0]


def _classifier(name: str, **given: Any) -> Method:
    return Method("supervised", partial(fitting.classifier, name, given), name.partition(":")[0])


_LIGHTGBM = {"verbosity": -1, "n_jobs": 1, "min_child_samples": 5}
METHODS = {
    "default": Method("unsupervised", fitting.profile, "quadwatch.methods.profile", is_raw=True),
    "fuzzy-art": Method("unsupervised", fitting.fuzzy_art, "quadwatch.methods.fuzzy_art", is_raw=True),
    "half-space-trees": Method("unsupervised", fitting.half_space_trees, "river.anomaly"),
    "isolation-forest": Method("unsupervised", partial(fitting.base, Forest)),
    "one-class-svm": Method("unsupervised", partial(fitting.base, SVM)),
    "one-class-network": Method("unsupervised", partial(fitting.base, Network), "numpy"),
    **{name: Method("unsupervised", partial(fitting.ensemble, name)) for name in get_args(Combiner)},
    "knn-distance": Method("unsupervised", fitting.knn_distance, "sklearn.neighbors"),
    "lof": Method("unsupervised", fitting.lof, "sklearn.neighbors"),
    "cblof": Method("unsupervised", fitting.cblof, "sklearn.cluster"),
    "ssdo": Method("semi-supervised", partial(fitting.semi_supervised, SSDO, 20), "sklearn.cluster"),
    "ssad": Method("semi-supervised", partial(fitting.semi_supervised, SSAD, 5), "numpy"),
    "logistic-regression": _classifier("sklearn.linear_model:LogisticRegression", max_iter=1000),
    "naive-bayes": _classifier("sklearn.naive_bayes:GaussianNB"),
    "knn": _classifier("sklearn.neighbors:KNeighborsClassifier"),
    "decision-tree": _classifier("sklearn.tree:DecisionTreeClassifier"),
    "random-forest": _classifier("sklearn.ensemble:RandomForestClassifier"),
    "svm": _classifier("sklearn.svm:SVC"),
    "histogram-boosting": _classifier("sklearn.ensemble:HistGradientBoostingClassifier", early_stopping=False),
    "lightgbm": _classifier("lightgbm:LGBMClassifier", **_LIGHTGBM),
    "lightgbm-dart": _classifier("lightgbm:LGBMClassifier", boosting_type="dart", **_LIGHTGBM),
    "xgboost": _classifier("xgboost:XGBClassifier", n_jobs=1),
    "catboost": _classifier(
        "catboost:CatBoostClassifier", iterations=200, random_state=0, verbose=False, allow_writing_files=False
    ),
}


def choose(wishes: Sequence[str]) -> dict[str, bool]:
    """The methods for some names or families, or all. Each comes with whether it was asked for by its own name."""
    chosen: dict[str, bool] = {}
    for wish in [wish.strip().lower().replace("_", "-").replace(" ", "-") for wish in wishes] or get_args(Family):
        if wish in get_args(Family):
            members = [name for name, method in METHODS.items() if method.family == wish and find_spec(method.package)]
            chosen |= {name: chosen.get(name, False) for name in members}
        elif wish not in METHODS:
            close = get_close_matches(wish, METHODS, 1)
            hint = f"did you mean {close[0]}?" if close else f"there are {', '.join(METHODS)}"
            raise UsageError(f"no method is named {wish!r}; {hint}")
        elif find_spec(METHODS[wish].package) is None:
            raise UsageError(f"{wish} is not installed: pip install {METHODS[wish].package}")
        else:
            chosen[wish] = True
    return chosen
