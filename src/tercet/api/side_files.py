"""Reading what a request gives besides the facts: names, descriptions and other text."""

from collections.abc import Mapping
from typing import Any

from tercet.api.request import Request
from tercet.data.graph import Names
from tercet.data.side import with_descriptions, with_names
from tercet.data.texts import TextInputs, Texts, Words
from tercet.data.word_files import as_key, read_corpus, read_word_vectors
from tercet.language.checkpoint import Checkpoint
from tercet.language.methods import TEXT_METHODS


def named_and_described(names: Names, files: Mapping[str, Any], model: str, encoding: str) -> Names:
    """Entities that have a description and no fact follow the others.

    So do those that have only a name, where names are all the text that a text model has.
    """
    if files.get("descriptions") is not None:
        names = with_descriptions(names, files["descriptions"], encoding)
    if files.get("names") is not None:
        given = names.entities.descriptions
        admit = model in TEXT_METHODS and (given is None or not any(given.to_pylist()))
        names = with_names(names, files["names"], encoding, admit=admit)
    return names


def text_inputs(request: Request, names: Names, trained: int, encoding: str) -> TextInputs | None:
    """For a method that reads text. It is given that of the first `trained` entities."""
    if not request.method.reads:
        return None
    texts, files = Texts.of(names), request.files
    inputs = TextInputs(texts.take(range(trained)), **request.text)
    if request.method.backbone:
        # Found now, so that a wrong name leaves no unfinished run behind.
        inputs = inputs._replace(
            backbone=Checkpoint.find(inputs.backbone or request.method.backbone).name
        )
    if "text" in files:
        inputs = inputs._replace(corpus=read_corpus(files["text"], encoding))
    if "word_vectors" in files:
        wanted = {*Words.of(texts.whole).words.unique().to_pylist()}
        wanted |= {*map(as_key, texts.names), *map(as_key, texts.labels)}
        vectors = read_word_vectors(files["word_vectors"], wanted, encoding)
        inputs = inputs._replace(word_vectors=vectors)
    return inputs
