from contextlib import closing
from dataclasses import replace
from functools import cache
from typing import get_args

import numpy as np
import pytest

from quadwatch.detect.numeric import feature
from quadwatch.detect.numeric.feature import column
from quadwatch.detect.numeric.rules import KINDS
from quadwatch.domain.models import RISK_JOB, TrainingRequest
from quadwatch.domain.times import DAY
from quadwatch.operations.models import risk_training
from quadwatch.risk.model import RiskModel
from quadwatch.risk.training import cascade, examples, risk_job
from quadwatch.risk.training.examples import NORMAL, History, VerdictExample
from quadwatch.runtime.engine import Engine
from quadwatch.settings import Settings
from quadwatch.settings.detection import Balance
from support.models import office_histories, office_model
from support.traffic import MONDAY, climate


@pytest.fixture(autouse=True)
def small_trainings(monkeypatch):
    office_model()
    monkeypatch.setattr(examples, "MAX_COPIES", 8)
    monkeypatch.setattr(cascade, "TRIALS", cascade.TRIALS[:1])
    monkeypatch.setattr(cascade, "MAX_RESAMPLED", 600)


@cache
def made():
    return examples.make(office_histories(), np.random.default_rng(5))


def misled_model():
    shuffled = replace(made(), kind=np.random.default_rng(0).permutation(made().kind))
    return cascade.fit(shuffled, "weights")[0]


def test_a_worse_model_is_refused():
    result = risk_job.gate(misled_model(), RiskModel("dart-1", office_model()), made(), {})
    assert (result.outcome, result.artifact) == ("refused", b"")
    assert result.figures["loss"] > result.figures["loss_of_current"] and "dart-1" in result.reason


def test_a_better_model_is_promoted_and_training_is_repeatable():
    first, second = (
        risk_job.train(office_histories(), [], RiskModel("dart-1", misled_model()), "weights", 3) for _ in range(2)
    )
    assert first.outcome == "promoted" and first == second


def test_the_gate_judges_on_rows_later_than_any_trained_on(monkeypatch):
    seen, fit, gate = {}, cascade.fit, risk_job.gate
    monkeypatch.setattr(cascade, "fit", lambda rows, *rest: fit(seen.setdefault("trained", rows), *rest))
    monkeypatch.setattr(
        risk_job, "gate", lambda new, old, rows, figures: gate(new, old, seen.setdefault("held", rows), figures)
    )
    risk_job.train(office_histories(), [], None, "weights", 3)
    assert seen["trained"].time.max() < seen["held"].time.min()


def test_every_kind_is_planted_and_mostly_named():
    faults = made().where(made().kind != NORMAL)
    assert set(faults.kind) == set(range(len(KINDS)))
    assert np.mean(RiskModel("m", office_model()).kinds(faults.features) == faults.kind) > 0.6


def test_constant_series_give_no_model():
    flat = office_histories()[0].readings.copy()
    flat["value"] = 1
    nowhere = np.zeros(len(flat), bool)
    assert risk_job.train([History(flat, nowhere)], [], None, "weights", 1).outcome == "refused"


@pytest.mark.sampled(2)
@pytest.mark.parametrize("balance", get_args(Balance))
def test_each_way_of_balancing_gives_a_model_that_separates(balance, monkeypatch):
    monkeypatch.setattr(cascade, "_search", lambda _: cascade.TRIALS[0])
    probability = RiskModel("m", cascade.fit(made(), balance)[0]).probability(made().features)
    is_fault = made().kind != NORMAL
    assert probability[is_fault].mean() > np.average(probability[~is_fault], weights=made().weight[~is_fault]) + 0.3


def test_a_false_verdict_lowers_the_score_of_its_case():
    features = made().features[made().kind == KINDS.index("odd_hour")][:1]
    scores = [
        RiskModel("m", risk_job.train(office_histories(), verdicts, None, "weights", 3).artifact).probability(features)[
            0
        ]
        for verdicts in ([], [VerdictExample(tuple(features[0]), "odd_hour", is_fault=False)])
    ]
    assert scores[1] < scores[0] - 0.1


def test_a_past_fault_that_made_no_incident_is_not_taught_as_normal():
    readings = office_histories()[0].readings.copy()
    frozen = (readings["time"] > MONDAY + 9 * DAY) & (readings["time"] < MONDAY + 11 * DAY)
    readings["value"][frozen] = readings["value"][frozen][0]
    rows = examples.make([History(readings, np.zeros(len(readings), bool))], np.random.default_rng(0))
    looks_stuck = rows.features[:, column(feature.FLAT, feature.SIZE)] > 0.3
    assert rows.weight[looks_stuck & (rows.kind == NORMAL)].sum() < 0.1  # days, in all the copies


def test_an_open_incident_stays_out_of_the_normal_class(tmp_path, monkeypatch):
    attack = MONDAY + 4.5 * DAY
    traffic = climate(
        "campus/alder/1/climate",
        5,
        change=lambda time, body: body | {"co2": 3000 + time % 7} if time >= attack else body,
    )
    given = []
    monkeypatch.setattr(risk_job, "train", lambda histories, *_: given.extend(histories))
    with closing(Engine(Settings(data_dir=tmp_path / "data", timezone="UTC"))) as engine:
        engine.commit(engine.process(traffic))
        engine.checkpoint()
        risk_training.train(engine.db, engine.settings, TrainingRequest(RISK_JOB, MONDAY + 5 * DAY, "drift"))
    rows = examples.make(given, np.random.default_rng(0))
    attacked = next(history for history in given if history.readings["value"].max() >= 3000)
    assert attacked.excluded[attacked.readings["time"] >= attack].all()
    assert rows.time[rows.kind == NORMAL].max() < attack
    assert rows.features[rows.kind == NORMAL, column(feature.VALUE, feature.RECORD)].max() < 3
