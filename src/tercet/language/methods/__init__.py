"""Link predictors that read text, by name."""

from functools import partial

from tercet.language.checkpoint import MASKED_MODEL, SENTENCE_MODEL
from tercet.language.methods.evidence import FrozenModel, fit_evidence_with_text
from tercet.language.methods.gated import GatedModel, fit_gated, planned_gated
from tercet.language.methods.kepler import Kepler, fit_kepler, planned_kepler
from tercet.language.methods.kg_bert import KGBert, fit_kg_bert, planned_kg_bert
from tercet.language.methods.words import WordModel, fit_words, planned_words
from tercet.language.word_encoders import Style
from tercet.links.methods import DEFAULT_MODEL, METHODS, Method
from tercet.links.text.model import TextModel

_OF_BACKBONES = "descriptions", "max_tokens", "backbone"
_OF_WORDS = "descriptions", "max_tokens", "text", "word_vectors"


def _gated(style: Style, encoder: str) -> Method:
    fit, score = partial(fit_gated, style), f"TransE, gated with {encoder}"
    return Method(fit, planned_gated, None, score, "Xu et al. 2017", reads=_OF_WORDS)


DEFAULT_WITH_TEXT = METHODS[DEFAULT_MODEL]._replace(
    fit=fit_evidence_with_text, reads=_OF_BACKBONES, backbone=SENTENCE_MODEL
)
TEXT_METHODS = {
    "gated-bow": _gated("bow", "a bag of words"),
    "gated-lstm": _gated("lstm", "an LSTM over words"),
    "gated-attention": _gated("attention", "an LSTM that attends by relation"),
    "word2vec": Method(
        fit_words,
        planned_words,
        None,
        "ComplEx on word vectors",
        "Mikolov et al. 2013",
        {},
        _OF_WORDS,
    ),
    "kg-bert": Method(
        fit_kg_bert,
        planned_kg_bert,
        score="A transformer that reads whole triples",
        paper="Yao et al. 2020",
        backbone=SENTENCE_MODEL,
        reads=_OF_BACKBONES,
        is_costly=True,
        most_held=250,
    ),
    "kepler": Method(
        fit_kepler,
        planned_kepler,
        score="TransE on a transformer's encodings",
        paper="Wang et al. 2021",
        backbone=MASKED_MODEL,
        reads=_OF_BACKBONES,
        is_costly=True,
    ),
}
# By the name that a model folder has for each.
TEXT_MODELS: dict[str, type[TextModel]] = {
    "frozen": FrozenModel,
    "gated": GatedModel,
    "words": WordModel,
    "kg-bert": KGBert,
    "kepler": Kepler,
}
