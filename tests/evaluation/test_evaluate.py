import json
import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn import metrics

from quadwatch.cli.app import main
from quadwatch.evaluation.catalogue import METHODS
from quadwatch.evaluation.results import Result

HEADER = "time,heat,flow,mode,fault"


def lines(count=400, faults=range(300, 340), seed=0):
    rng = np.random.default_rng(seed)
    return [
        f"2026-01-05 {n // 60:02}:{n % 60:02}:00,{rng.normal(20 + 9 * (n in faults)):.2f},"
        f"{rng.normal(5 - 8 * (n in faults)):.2f},{'eco' if n % 2 else 'boost'},{float(n in faults)}"
        for n in range(count)
    ]


def write(path, rows, header=HEADER):
    path.write_text("\n".join([header, *rows]) + "\n")
    return path


def evaluate(path, *arguments, expect=0):
    given = ["--label", "fault", "--anomaly", "1", *map(str, arguments)]
    done = CliRunner().invoke(main, ["evaluate", str(path), *given], catch_exceptions=False)
    assert done.exit_code == expect, done.output
    return done


def predictions(path, *arguments):
    evaluate(path, *arguments, "--predictions", path.with_suffix(".json"))
    return json.loads(path.with_suffix(".json").read_text())


@pytest.fixture
def table(tmp_path):
    return write(tmp_path / "plant.csv", lines())


@pytest.mark.parametrize("method", [name for name, method in METHODS.items() if find_spec(method.package)])
def test_every_method_finds_a_plain_fault(table, method):
    own, never, always = json.loads(
        evaluate(table, "--train-rows", 250, "--method", method, "--folds", 2, "--json").stdout
    )
    assert own["tp"] + own["fp"] + own["tn"] + own["fn"] == 150
    assert own["auc"] > 0.8
    assert own["f1"] > always["f1"]
    assert (never["method"], never["fn"], always["method"], always["fp"]) == ("never alarm", 40, "always alarm", 110)


@pytest.mark.slow
def test_every_method_survives_constant_columns(tmp_path):
    path = write(tmp_path / "flat.csv", [f"1,2,{int(n % 4 == 0)}" for n in range(40)], "a,b,fault")
    results = json.loads(
        evaluate(
            path,
            "--train-rows",
            12,
            "--ignore",
            "b",
            "--method",
            "unsupervised",
            "--method",
            "semi-supervised",
            "--json",
        ).stdout
    )
    assert {result["auc"] for result in results if result["family"] == "unsupervised"} == {0.5}


def test_figures_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.choice([-1, 1], 300, p=[0.8, 0.2])
    margins = (truth + rng.normal(0, 2, 300)).round()
    figures, flagged = Result("", "", "", truth, margins, 0, 0).figures, np.where(margins > 0, 1, -1)
    assert figures["auc"] == pytest.approx(metrics.roc_auc_score(truth, margins))
    assert figures["weighted_f1"] == pytest.approx(metrics.f1_score(truth, flagged, average="weighted"))
    for name in ("precision", "recall", "f1", "accuracy"):
        assert figures[name] == pytest.approx(getattr(metrics, f"{name}_score")(truth, flagged))


def test_unsupervised_methods_see_neither_labels_nor_later_rows(table, tmp_path):
    options = ["--train-rows", 250, *(f"--method={name}" for name in ("default", "fuzzy-art", "majority", "lof"))]
    cut = write(tmp_path / "cut.csv", [f"{row.rpartition(',')[0]},{n % 2}" for n, row in enumerate(lines()[:320])])
    whole = predictions(table, *options)
    assert predictions(cut, *options) == {name: flags[:70] for name, flags in whole.items()}


def test_cross_validation_never_judges_a_row_that_it_was_taught(tmp_path):
    rng = np.random.default_rng(0)
    noise = write(tmp_path / "noise.csv", [f"{rng.random():.6f},{rng.integers(2)}" for _ in range(400)], "a,fault")
    tree = json.loads(evaluate(noise, "--method", "decision-tree", "--resampler", "random-over", "--json").stdout)[0]
    assert tree["tp"] + tree["fp"] + tree["tn"] + tree["fn"] == 400
    assert tree["accuracy"] < 0.6


def test_a_training_file_is_matched_by_column_name(table, tmp_path):
    cells = [row.split(",") for row in lines()]
    train = write(
        tmp_path / "train.csv",
        [f"{n};{c[3].upper()};{c[2]};{c[1]}" for n, c in enumerate(cells[:250])],
        ";Mode;flow;heat",
    )
    test = write(tmp_path / "test.csv", [f"{n},{row}" for n, row in enumerate(lines()[250:])], f"Unnamed: 0,{HEADER}")
    assert predictions(test, "--train", train, "--method=default") == predictions(
        table, "--train-rows", 250, "--method=default"
    )


def test_gaps_and_stray_words_are_no_anomalies_but_a_new_word_is(tmp_path):
    rows = lines(1200, faults=[1199])
    rows[1100], rows[1110], rows[1150] = ",,error,eco,0", ",20,5,,", ",20,5,purge,1"
    found = predictions(write(tmp_path / "gaps.csv", rows), "--train-rows", 1000, "--method=default", "--method=lof")
    assert np.flatnonzero(found["default"]).tolist() == [150, 199]
    assert len(found["lof"]) == 200


def test_a_closing_total_is_not_judged(table, tmp_path):
    summed = write(tmp_path / "summed.csv", [*lines(), "Total,8360,1680,,40"])
    options = ["--train-rows", 250, "--method=default"]
    assert predictions(summed, *options) == predictions(table, *options)


def test_the_table_and_the_report(tmp_path):
    path, report = write(tmp_path / "<b>plant.csv", lines()), tmp_path / "report.html"
    head, *rows = evaluate(path, "--method", "default", "--report", report).stdout.splitlines()
    assert "Training s" in head and "ms/100 rows" in head
    assert [row.split("  ")[0] for row in rows] == ["default", "never alarm", "always alarm"]
    page = report.read_text()
    assert page.count("<polyline") == 2 and "Confusion matrix" in page
    assert "&lt;b&gt;plant.csv" in page and "<b>" not in page


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["--method", "stackng"], 2, "did you mean stacking"),
        (["--label", "class"], 2, "has no column 'class'"),
        (["--anomaly", "bad"], 2, "which holds 0.0, 1.0"),
        (["--train-rows", "400"], 2, "leaves none to judge"),
        (["--train-rows", "3", "--method", "default"], 1, "at least 10 training rows"),
        (["--train-rows", "350", "--folds", "3", "--method", "knn"], 1, "one class has 0"),
        (["--ignore", "heat", "--ignore", "flow", "--ignore", "mode"], 2, "no column left"),
        (["--predictions", "{table}"], 2, "would be overwritten"),
        (["--train", "{table}", "--train-rows", "9"], 2, "not both"),
    ],
)
def test_bad_usage_is_explained(table, arguments, code, words):
    assert words in evaluate(table, *(each.format(table=table) for each in arguments), expect=code).stderr


def test_the_default_loads_no_heavy_library(table):
    arguments = ["evaluate", table, "--label", "fault", "--anomaly", "1", "--method", "default"]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "quadwatch", *arguments], capture_output=True, text=True
    )
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "numpy" in loaded
    assert not loaded & {"sklearn", "lightgbm", "river", "imblearn", "matplotlib"}
