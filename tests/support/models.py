"""A risk model trained on a few simulated offices, once for each test process."""

from functools import cache

import numpy as np

from quadwatch.risk.training import risk_job
from quadwatch.risk.training.examples import History
from support.traffic import climate, merged, run_online


@cache
def office_histories():
    output = run_online(merged(*(climate(f"campus/b{n}/1/climate", 16, every=900) for n in range(3))))
    readings = np.concatenate(output.history)
    series = [readings[readings["series"] == index] for index in np.unique(readings["series"])]
    return [History(one, np.zeros(len(one), bool)) for one in series]


@cache
def office_model():
    return risk_job.train(office_histories(), [], None, "weights", seed=1).artifact
