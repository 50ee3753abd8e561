"""Loads what the pipeline would otherwise load in the middle of a batch, with alerts waiting."""

from importlib import import_module

from quadwatch.detect.joint.detector import compile_kernels
from quadwatch.detect.labels import trees
from quadwatch.detect.rules.frames import compile_kernel
from quadwatch.pipeline.pipeline import Pipeline
from quadwatch.risk.scoring import score


def warm_up(pipeline: Pipeline) -> None:
    """Before connecting. The first start also compiles the kernel."""
    pipeline.set_up()
    trees.warm_up()
    compile_kernel()
    if pipeline.site.settings.joint_method != "off":
        compile_kernels()
    import_module("river.drift")
    measured = pipeline.bank.measure_nothing()
    score(measured.features, measured.outcomes, pipeline.models.risk, pipeline.site.settings.sensitivity)
