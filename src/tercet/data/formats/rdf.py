"""N-Triples and Turtle, to cells."""

import logging
import re
from collections import Counter
from pathlib import Path
from typing import Any

import pyarrow as pa

from tercet.data.cells import Cells
from tercet.data.column import Column
from tercet.data.headers import ROLES
from tercet.errors import DataError, import_extra

logger = logging.getLogger(__name__)

# Turtle needs a base for its relative IRIs. It is taken off again, so no label holds a path.
_BASE = "tercet://base/"
# The parser gives each unlabelled blank node a random 128-bit id.
_RANDOM_ID = re.compile(r"[0-9a-f]{24,32}")


def read_rdf(path: Path, is_turtle: bool, literals: bool) -> Cells:
    """An IRI's label has no angle brackets. Other terms are written as in N-Triples."""
    oxigraph = import_extra("pyoxigraph", "rdf")
    form = oxigraph.RdfFormat.TURTLE if is_turtle else oxigraph.RdfFormat.N_TRIPLES
    codes: list[dict[Any, int]] = [{}, {}, {}]
    rows: list[list[int]] = [[], [], []]
    left_out = 0
    try:
        with pa.input_stream(path) as stream:
            start = stream.read(3).removeprefix(b"\xef\xbb\xbf")
            for quad in oxigraph.parse(start + stream.read(), form, base_iri=_BASE):
                terms = quad.subject, quad.predicate, quad.object
                if not literals and isinstance(terms[2], oxigraph.Literal):
                    left_out += 1
                    continue
                for term, known, column in zip(terms, codes, rows, strict=True):
                    column.append(known.setdefault(term, len(known)))
    except SyntaxError as fault:
        raise DataError(f"{path}, line {fault.lineno}: this is not {form}. {fault.msg}") from None
    if left_out:
        logger.warning("%s: triples with a literal, which --literals keeps: %d", path, left_out)
    unlabelled: dict[str, int] = {}

    def label(term: Any) -> str:
        if isinstance(term, oxigraph.NamedNode):
            return str(term.value.removeprefix(_BASE) or "<>")
        if isinstance(term, oxigraph.Triple):
            raise DataError(f"{path} holds a triple term, which is RDF 1.2: {str(term)[:120]}")
        if is_turtle and isinstance(term, oxigraph.BlankNode) and _RANDOM_ID.fullmatch(term.value):
            number = unlabelled.setdefault(term.value, len(unlabelled) + 1)
            return f"_:{re.sub('[^A-Za-z0-9]', '_', path.name.partition('.')[0])}-{number}"
        return str(term)

    columns = []
    for known, column in zip(codes, rows, strict=True):
        labels = Column.of_values(map(label, known))
        columns.append(Column(labels.labels, labels.codes[column]))
    skipped = +Counter({"literal": left_out})
    return Cells(str(path), columns, lambda i: f"{path}, triple {i + 1}", [*ROLES], False, skipped)
