"""Data folders made in the test's own process."""

from contextlib import closing

import numpy as np

from quadwatch.runtime.engine import Engine
from quadwatch.runtime.replay import replay
from quadwatch.settings import Settings


def opened_engine(folder, **settings):
    return closing(Engine(Settings(data_dir=folder, timezone="UTC", **settings)))


def learn(folder, messages, **settings):
    """Replay, with any training that it asks for. Gives the incidents' revisions."""
    with opened_engine(folder, **settings) as engine:
        return [incident for step in replay(engine, messages) for incident in step.output.incidents]


def feed(engine, items):
    """Process and commit, with no training and no checkpoint."""
    step = engine.process(items)
    engine.commit(step)
    return step.output.incidents


def numeric_state(engine):
    return {name: array.view(np.uint8).tobytes() for name, array in engine.pipeline.bank.arrays().items()}
