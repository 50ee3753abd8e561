"""Loads what the pipeline would otherwise load in the middle of a batch, with alerts waiting."""

import threading
from importlib import import_module

import numpy as np

from quadwatch.detectors.joint.detector import compile_kernels
from quadwatch.detectors.labels import trees
from quadwatch.detectors.numeric import layout as at
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.pipeline.risk import score


def warm_up(pipeline: Pipeline) -> None:
    """Before connecting. The first start also compiles the kernel."""
    trees.warm_up()
    compile_kernels()
    import_module("river.drift")
    measured = pipeline.bank.measure(np.frombuffer(bytearray(), at.READING))
    score(measured.features, measured.outcomes, pipeline.model, pipeline.site.settings.sensitivity)


def prepare_for_a_model() -> None:
    """While one is being trained: LightGBM takes a second to import."""
    threading.Thread(target=import_module, args=("lightgbm",), name="warm-up").start()
