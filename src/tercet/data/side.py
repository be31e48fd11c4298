"""What is said of entities apart from the facts: display names, descriptions and types."""

import json
import logging
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tercet.data.cells import Cells
from tercet.data.column import Column
from tercet.data.formats.files import RDF, kind_of
from tercet.data.graph import Names
from tercet.data.headers import folded
from tercet.data.layout import first_rows
from tercet.data.reading import Reader, Source
from tercet.data.rows import without_comments
from tercet.data.vocabulary import Ids, Vocabulary
from tercet.errors import DataError

logger = logging.getLogger(__name__)

Pairs = Source | Mapping[Any, Any]

# Header words for the second column, the most specific first.
_HEADINGS = {
    "name": ("name", "displayname", "title", "text", "label"),
    "type": ("type", "types", "entitytype", "class", "category", "kind", "labels", "label"),
    "alias": ("alias", "aliases", "synonym", "name"),
    "description": (
        *("description", "descriptions", "desc", "definition", "gloss", "abstract", "summary"),
        *("text", "comment"),
    ),
}
_LABEL_HEADINGS = {"id", "entity", "entityid", "label", "node", "key", "qid", "uri", "iri"}
_PREDICATES = {
    "name": r"(rdf-schema#label|core#prefLabel|/name)$",
    "alias": r"(core#altLabel|/alternateName)$",
    "type": r"rdf-syntax-ns#type$",
    "description": r"(rdf-schema#comment|core#definition|/description|/abstract)$",
}
# A file that describes far more than the graph has is a dump, and no list of candidates.
_NEWCOMERS_ALWAYS_TAKEN = 1000


@dataclass(frozen=True)
class EntityTypes:
    """`pairs` [n, 2] are distinct and sorted: an entity's id, and that of one of its `types`."""

    types: Vocabulary
    pairs: Ids

    def members(self, type_: str) -> Ids:
        return np.asarray(self.pairs[self.pairs[:, 1] == self.types.id_of(type_), 0])


def with_names(names: Names, sources: Any, encoding: str, *, admit: bool = False) -> Names:
    """From `Pairs`, or a list of them. A later source wins, and within one a label's first name.

    With `admit`, a label that has a name and no fact becomes an entity.
    """
    for source in _several(sources):
        names, labels, texts = _read_texts(names, source, "name", encoding, admit)
        names = Names(*(_named(part, labels, texts) for part in (names.entities, names.relations)))
    return names


def with_descriptions(names: Names, sources: Any, encoding: str) -> Names:
    """As `with_names`. A label that has a description and no fact becomes an entity.

    Once some entities are described, a source may hold new ones alone.
    """
    for source in _several(sources):
        names, labels, texts = _read_texts(names, source, "description", encoding, admit=True)
        entities = names.entities
        descriptions = _overlaid(entities.descriptions, entities.labels, labels, texts)
        if descriptions is None:
            raise DataError("The descriptions are all of relations. Give those of the entities.")
        names = Names(entities.described(descriptions), names.relations)
    return names


def with_newcomers(entities: Vocabulary, labels: pa.Array, description: str = "") -> Vocabulary:
    """With these further entities, which have no fact."""
    if not len(labels):
        return entities
    old = entities.descriptions
    descriptions = [
        pa.nulls(len(entities), pa.string()) if old is None else old,
        pa.repeat(description, len(labels)),
    ]
    return entities.extended(Vocabulary("entity", labels)).described(pa.concat_arrays(descriptions))


def with_types(
    old: EntityTypes | None, source: Pairs, entities: Vocabulary, encoding: str
) -> EntityTypes:
    """An entity in `source` gets those types in place of any `old` ones."""
    labels, types = _read_pairs(source, entities.labels, "type", encoding)
    owners, texts = entities.ids_of(labels.labels)[labels.codes], types.text()
    if old is not None:
        kept = old.pairs[~np.isin(old.pairs[:, 0], owners)]
        owners = np.concatenate([owners, kept[:, 0]])
        texts = pa.concat_arrays([texts, old.types.labels_of(kept[:, 1])])
    vocabulary, (ids,) = Vocabulary.number("type", Column.of(texts))
    keys = np.unique(owners * len(vocabulary) + ids)
    return EntityTypes(vocabulary, np.stack(np.divmod(keys, len(vocabulary)), 1))


def read_aliases(source: Pairs, entities: Vocabulary, encoding: str) -> list[tuple[int, str]]:
    """Further names, any number for an entity, each with its id."""
    return _by_entity(source, entities, "alias", encoding)


def read_descriptions(source: Pairs, entities: Vocabulary, encoding: str) -> list[tuple[int, str]]:
    """Any number for an entity, each with its id."""
    return _by_entity(source, entities, "description", encoding)


def _by_entity(
    source: Pairs, entities: Vocabulary, what: str, encoding: str
) -> list[tuple[int, str]]:
    labels, texts = _read_pairs(source, entities.labels, what, encoding)
    owners = entities.ids_of(labels.labels)[labels.codes]
    return list(zip(owners.tolist(), texts.text().to_pylist(), strict=True))


def _several(sources: Any) -> Iterable[Pairs]:
    is_several = isinstance(sources, list | tuple) and all(
        isinstance(source, str | os.PathLike | Mapping | pd.DataFrame) for source in sources
    )
    return list(sources) if is_several else [sources]


def _read_texts(
    names: Names, source: Pairs, what: str, encoding: str, admit: bool
) -> tuple[Names, pa.Array, pa.Array]:
    """The names with any newcomers among the entities, and the rows' labels and texts."""
    known = pa.concat_arrays([names.entities.labels, names.relations.labels])
    room = max(len(names.entities), _NEWCOMERS_ALWAYS_TAKEN) if admit else 0
    may_be_new = admit and names.entities.descriptions is not None
    pairs = _read_pairs(source, known, what, encoding, room, may_be_new)
    labels, texts = (column.text() for column in pairs)
    labels = _in_the_graphs_case(labels, known, names.entities) if admit else labels
    new = labels.filter(pc.invert(pc.is_in(labels, known))).unique().sort()
    kinds = [(part.ids_of(labels) >= 0).any() for part in (names.entities, names.relations)]
    if kinds == [False, True]:
        # In a file about relations, an unknown label is a relation too.
        new = new[:0]
    return Names(with_newcomers(names.entities, new), names.relations), labels, texts


def _in_the_graphs_case(labels: pa.Array, known: pa.Array, entities: Vocabulary) -> pa.Array:
    """An unknown label that is one unlisted entity's but for case means that entity."""
    unlisted = entities.labels.filter(pc.invert(pc.is_in(entities.labels, labels)))
    lower = pc.utf8_lower(unlisted).dictionary_encode()
    is_lone = np.bincount(lower.indices.to_numpy())[lower.indices.to_numpy()] == 1
    places = pc.index_in(pc.utf8_lower(labels), lower.dictionary_decode().filter(is_lone))
    meant = pc.coalesce(unlisted.filter(is_lone).take(places), labels)
    return pc.if_else(pc.is_in(labels, known), labels, meant)


def _named(vocabulary: Vocabulary, labels: pa.Array, texts: pa.Array) -> Vocabulary:
    names = _overlaid(vocabulary.names, vocabulary.labels, labels, texts)
    return Vocabulary(vocabulary.kind, vocabulary.labels, names, vocabulary.descriptions)


def _overlaid(
    old: pa.Array | None, owners: pa.Array, labels: pa.Array, texts: pa.Array
) -> pa.Array | None:
    new = texts.take(pc.index_in(owners, labels))
    if new.null_count == len(new):
        return old
    return new if old is None else pc.coalesce(new, old)


def _read_pairs(
    source: Pairs,
    known: pa.Array,
    what: str,
    encoding: str,
    room: int = 0,
    may_be_new: bool = False,
) -> tuple[Column, Column]:
    """The rows that say `what` of a `known` label, and of others if there is `room` for all.

    Only if they all `may_be_new` can none be known. The labels are then found by their heading,
    or come first.
    """
    if isinstance(source, Mapping | pd.Series):
        source = [(key, one) for key, value in source.items() for one in listed(value)]
    cells = Reader(encoding=encoding, literals=True).cells(source)
    if isinstance(source, str | os.PathLike) and kind_of(Path(source)) in RDF:
        cells = _rdf_pairs(cells, what)
    cells = without_comments(cells.without_empty_rows())
    matches = [pc.sum(pc.is_in(column.labels, known)).as_py() or 0 for column in cells.columns]
    if len(cells.filled) < 2 or not (any(matches) or may_be_new):
        raise DataError(
            f"{cells.source} gives none of the graph's labels a {what}. It needs two columns, "
            f"label and {what}, and starts {first_rows(cells) or 'with nothing'}."
        )
    is_headed = [folded(cell) in _LABEL_HEADINGS for cell in cells.names or cells.row(0)]
    key = int(np.argmax(matches if any(matches) else is_headed))
    is_first_known = pc.index(known, cells.columns[key][0]).as_py() >= 0
    has_heading = not set(map(folded, cells.row(0))).isdisjoint(_HEADINGS[what])
    has_heading |= folded(cells.columns[key][0]) in _LABEL_HEADINGS
    if cells.names is None and has_heading and not is_first_known:
        cells = cells.with_header()
    value = _value_column(cells, key, what)
    labels, values = cells.columns[key], cells.columns[value]
    is_taken = labels.where(pc.is_in(labels.labels, known))
    if len(np.unique(labels.codes[~is_taken])) <= room:
        is_taken = ~labels.equals("")
    if unknown := int((~is_taken).sum()):
        logger.warning("%s: rows left out, whose label has no fact: %d", cells.source, unknown)
    labels, values = (column.take(is_taken & ~values.equals("")) for column in (labels, values))
    if not labels:
        raise DataError(f"{cells.source} gives none of the graph's labels a {what}.")
    if what == "type" and cells.names and cells.names[value] in (":LABEL", "_labels", "~label"):
        parts = pc.split_pattern_regex(pc.utf8_ltrim(values.text(), ":"), "[:;]")
        return labels.take(pc.list_parent_indices(parts).to_numpy()), Column.of(parts.flatten())
    return labels, values


def listed(value: Any) -> Iterable[Any]:
    return value if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _value_column(cells: Cells, key: int, what: str) -> int:
    others = [position for position in cells.filled if position != key]
    if len(others) == 1:
        return others[0]
    headings = {folded(cells.names[position]): position for position in others if cells.names}
    if found := [headings[word] for word in _HEADINGS[what] if word in headings]:
        return found[0]
    raise DataError(
        f"{cells.source} starts {first_rows(cells)}. Which column holds the {what}? Give the file "
        f"a header that calls it {what!r}."
    )


def _rdf_pairs(cells: Cells, what: str) -> Cells:
    subjects, predicates, objects = cells.columns
    rows = np.flatnonzero(
        predicates.where(pc.match_substring_regex(predicates.labels, _PREDICATES[what]))
    )
    is_foreign = objects.where(pc.match_substring_regex(objects.labels, r'"@([^e]|e[^n])[\w-]*$'))
    rows = rows[np.argsort(is_foreign[rows], kind="stable")]
    texts = Column.of_values(map(_unquoted, objects.take(rows).text().to_pylist()))
    return replace(cells, columns=[subjects.take(rows), texts], names=["subject", what])


def _unquoted(term: str) -> str:
    found = re.match(r'".*"', term)
    return str(json.loads(found[0], strict=False)) if found else term
