"""A graph with all that is said of its nodes, from any source."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tercet.data.column import Column
from tercet.data.formats.objects import as_array
from tercet.data.graph import KnowledgeGraph
from tercet.data.nodes.classes import Classes
from tercet.data.nodes.features import Features, Kinds, read_features
from tercet.data.nodes.files import LABEL_ROLES, Sources
from tercet.data.nodes.sets import Sets
from tercet.data.nodes.tables import Table, numbers_of, read_table
from tercet.data.reading import Reader
from tercet.data.rows import EDGE_RELATION, Weights
from tercet.data.vocabulary import Ids, Vocabulary
from tercet.errors import DataError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class NodeGraph:
    """`edges` [n, 3] are heads, relations and tails. `graphs` parts the nodes of a collection.

    `classes` are those of the graphs if there are any, and else of the nodes.
    """

    nodes: Vocabulary
    relations: Vocabulary
    edges: Ids
    weights: Weights | None = None
    features: Features | None = None
    classes: Classes | None = None
    graphs: Sets | None = None
    dropped: Mapping[str, int] = field(default_factory=dict)

    @property
    def items(self) -> Vocabulary:
        return self.nodes if self.graphs is None else self.graphs.names


def read_node_graph(
    sources: Sources, reader: Reader, kinds: Kinds | None, *, labelled: bool
) -> NodeGraph:
    """Any table may name nodes that have no edge. `kinds` are a model's, for the features."""
    facts, encoding = _read_edges(sources["edges"], reader), reader.dialect.encoding
    known, is_collection = facts.entities.labels, "graphs" in sources
    roles = ["features", "graphs", *([] if is_collection else [*LABEL_ROLES, "split"])]
    given = {role: _marks_as_pairs(sources[role], role) for role in roles if role in sources}
    matrix = given.pop("features") if _is_matrix(given.get("features")) else None
    tables = {role: read_table(source, known, encoding) for role, source in given.items()}
    unlisted = [] if "nodes" in sources else list(tables.values())
    named = [table.keys for table in tables.values()]
    if isinstance(listed := sources.get("nodes"), list | tuple | range | set):
        named.append(Column.of_values(listed))
    elif listed is not None:
        named.append((table := read_table(listed, known, encoding, "list")).keys)
        tables = _roles_within(table, tables, has_features=matrix is not None)
    if matrix is not None:
        named.append(Column.of(pa.array(range(matrix.shape[0]))))
    nodes, (ids, *others) = Vocabulary.number("node", Column.of(known), *named)
    if len(nodes) > len(known):
        _check_lone_nodes(nodes, facts.entities, unlisted)
    edges = np.stack([ids[facts.ids[:, 0]], facts.ids[:, 1], ids[facts.ids[:, 2]]], 1)
    graph = NodeGraph(nodes, facts.relations, edges, facts.weights, dropped=facts.dropped)
    if matrix is not None:
        graph = replace(graph, features=_numbered(Features.of_matrix(matrix), others[-1], nodes))
    elif "features" in tables and (table := _without_answers(tables)).others:
        graph = replace(graph, features=read_features(table, nodes, kinds))
    if is_collection:
        graph = replace(graph, graphs=Sets.of(tables["graphs"], nodes, "graph"))
    if not labelled:
        return graph
    if is_collection:
        roles = [role for role in (*LABEL_ROLES, "split") if role in sources]
        tables = {r: read_table(sources[r], graph.items.labels, encoding, "graph") for r in roles}
    return replace(graph, classes=read_classes(tables, graph.items))


def read_classes(tables: Mapping[str, Table], items: Vocabulary) -> Classes:
    if tables.keys().isdisjoint(LABEL_ROLES):
        raise DataError(
            f"There are no labels. Give a file of {items.kind} and class with --labels, or put it "
            "in the folder as labels.tsv."
        )
    return Classes.read({r: t for r, t in tables.items() if r in (*LABEL_ROLES, "split")}, items)


def _read_edges(source: Any, reader: Reader) -> KnowledgeGraph:
    if hasattr(source, "is_multigraph"):
        # Lone nodes come from the list of nodes, so the reader need not warn of them.
        source = source.subgraph(node for node, degree in source.degree if degree)
    facts = reader.graph(source, (), known=(EDGE_RELATION,))
    if not len(facts):
        raise DataError("The data holds no edges.")
    middle, tails = (
        Column.of(facts.relations.labels),
        facts.entities.labels_of(np.unique(facts.ids[:, 2])),
    )
    is_weighted = middle.share_among(facts.entities.labels) >= 0.5 and len(tails) < len(middle)
    if (
        is_weighted
        and not reader.choices.columns
        and not np.isnan(numbers_of(Column.of(tails))).any()
    ):
        raise DataError(
            "The middle column of the edges holds nodes, and the last one numbers. If those are "
            "weights, pass --columns 1,2 --weight 3. If they are tails, pass --columns 1,2,3."
        )
    return facts


def _check_lone_nodes(nodes: Vocabulary, linked: Vocabulary, unlisted: list[Table]) -> None:
    """A node without an edge is often another one, misspelt."""
    lone = nodes.labels.filter(linked.ids_of(nodes.labels) < 0)
    twins = pa.array(nodes.case_twins(), pa.string())
    for table in unlisted:
        is_twin = table.keys.where(pc.is_in(table.keys.labels, twins.filter(pc.is_in(twins, lone))))
        if is_twin.any():
            row = int(is_twin.argmax())
            raise DataError(
                f"{table.cells.place(row)}: {table.keys[row]!r} has no edge, and differs from "
                "another node only in letter case or Unicode form. Write them alike or, if they "
                "are two, list the nodes with --nodes."
            )
    logger.warning("Nodes without an edge: %d, such as %r", len(lone), lone[0].as_py())


def _is_matrix(source: Any) -> bool:
    return len(getattr(source, "shape", ())) == 2 and not hasattr(source, "columns")


def _marks_as_pairs(source: Any, role: str) -> Any:
    """A matrix of labels has a row for each node, and a column for each class or only one."""
    if role != "labels" or not _is_matrix(source):
        return source
    marks = as_array(source)
    if marks.shape[1] == 1:
        return marks[:, 0]
    return np.argwhere(marks) if np.isin(marks, (0, 1)).all() else source


def _numbered(features: Features, ids: Any, nodes: Vocabulary) -> Features:
    if len(ids) < len(nodes):
        stray = nodes[int(np.setdiff1d(np.arange(len(nodes)), ids)[0])]
        raise DataError(f"Row i of a matrix of features is for the node i, so {stray!r} has none.")
    return features._replace(matrix=features.matrix[np.argsort(ids)])


def _roles_within(
    table: Table, tables: dict[str, Table], *, has_features: bool
) -> dict[str, Table]:
    """One table of nodes may hold their classes, their split and their features."""
    found = {} if has_features else {"features": table}
    if table.headed("class") is not None and tables.keys().isdisjoint(LABEL_ROLES):
        found["labels"] = table
    if table.headed("split") is not None:
        found["split"] = table
    return found | tables


def _without_answers(tables: Mapping[str, Table]) -> Table:
    """A column that repeats the classes or the split would give the test's answers away."""
    table, unwanted = tables["features"], set()
    for role in tables.keys() & {*LABEL_ROLES, "split"}:
        other = tables[role]
        answers = other.values("split" if role == "split" else "class")
        rows = (
            pc.index_in(other.keys.labels, table.keys.labels)
            .fill_null(-1)
            .to_numpy()[other.keys.codes]
        )
        is_asked = (rows >= 0) & ~answers.equals("")
        rows = np.unique(table.keys.codes, return_index=True)[1][rows[is_asked]]
        for position in table.others if len(table.keys.labels) == len(table.keys) else ():
            column = table.cells.columns[position]
            same = pc.index_in(column.labels, answers.labels).fill_null(-1).to_numpy()
            if column is answers or (
                len(rows) > 10 and (same[column.codes[rows]] == answers.codes[is_asked]).all()
            ):
                unwanted.add(position)
                if other is not table:
                    logger.warning(
                        "%s is not used: it repeats the %s.", table.heading(position), role
                    )
    return table._replace(others=[n for n in table.others if n not in unwanted])
