"""Training the default model's text retriever."""

import math

from tercet.links.defaults import resolve_settings
from tercet.links.methods.job import Job
from tercet.links.models.complex import ComplEx
from tercet.links.negatives import Sampler
from tercet.links.text.retriever import Contrast, TextRetriever, new_weights
from tercet.training.layers import as_layers, weights_of
from tercet.training.loop import Course, fit
from tercet.training.optimiser import RowOptimiser

# It has no weights for an entity, so a larger graph needs no more steps.
_STEPS = {"quick": 300, "standard": 1200, "high": 2400}
_MOST_EPOCHS = 20
_RATE, _RELATION_RATE = 0.003, 0.015


def fit_text_retriever(job: Job, seed: int, share: float = 1) -> TextRetriever | None:
    """None without text. It runs that `share` of its usual steps."""
    if (index := job.extras.text) is None:
        return None
    size = min(job.shape.batch_size, 512)
    recipe = {"sampling": "shared", "negatives": min(1024, job.shape.entities), "batch_size": size}
    settings = resolve_settings(ComplEx, job.shape, {"seed": seed}, recipe)
    sampler = Sampler(job.train, job.shape, settings, job.extras._replace(types=None))
    usual = min(math.ceil(share * _STEPS[job.effort] / sampler.steps), _MOST_EPOCHS)
    layers = as_layers(new_weights(index, job.index.width, seed))
    rates = [_RELATION_RATE if name.startswith("relation_") else _RATE for name in layers]
    fit(
        Contrast(layers, index, sampler),
        Course(RowOptimiser("adam", list(layers.values()), rates), None, sampler.random),
        job.options.get("epochs", usual),
        decay=True,
        progress=job.progress,
        stage=job.checkpoints.next_stage(),
    )
    return TextRetriever(index, weights_of(layers))
