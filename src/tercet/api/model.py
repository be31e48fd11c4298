"""The trained model that users hold."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np
import pandas as pd

from tercet.api.asking import Answerer, Asking, unknown_name
from tercet.api.catalogue import model_class
from tercet.api.classifying import Classification, classify_rows, read_labelled
from tercet.api.editing import Edit
from tercet.api.evaluation import EVERYONE, Evaluation, evaluate_facts
from tercet.api.explaining import Explainer
from tercet.api.knowledge import Knowledge
from tercet.api.notebooks import Reasons
from tercet.api.questions.asker import Asker, Schooling
from tercet.api.questions.questionable import Questionable
from tercet.api.rule_text import write_rules
from tercet.api.saving import load_model, save_model
from tercet.api.searching import search_names
from tercet.api.sets import pooled
from tercet.api.strangers import require_known, with_stranger
from tercet.api.updating import Manner, update_model
from tercet.api.vectors import Vectors
from tercet.data.column import as_label
from tercet.data.graph import has_known_names, triples_frame
from tercet.data.queries import Labels, read_labels, read_queries
from tercet.data.reading import Reader, ReadingOptions, Source
from tercet.data.side import Pairs
from tercet.data.vocabulary import Ids, Vocabulary
from tercet.errors import DataError, SettingError
from tercet.links.auditing import audit_facts
from tercet.links.chances.discovery import Focus
from tercet.links.factorized import Factorized
from tercet.links.prediction import nearest_entities
from tercet.links.predictor import Predictor, Scored
from tercet.links.scorer import Side
from tercet.metrics.calibration import sigmoid
from tercet.pages.rendering import render
from tercet.training.devices import choose_device
from tercet.training.options import checked_top

logger = logging.getLogger(__name__)

_MOST_DISCOVERED = 1_000_000
_SIDES = {None: None, "tail": Side.TAIL, "head": Side.HEAD}


class Model(Questionable):
    """Made by `tercet.train` or `tercet.load`.

    `name` is the kind of model, `options` what the user asked for, `settings` all that followed
    from that for its embedding, and `training` the record of the run, with the validation metrics
    under "valid".
    """

    def __init__(
        self,
        predictor: Predictor,
        knowledge: Knowledge,
        description: Mapping[str, Any],
        schooling: Schooling | None = None,
    ) -> None:
        self.name: str = description["model"]
        self.options: dict[str, Any] = dict(description.get("options", {}))
        self.settings: dict[str, Any] = dict(description["settings"])
        self.training: dict[str, Any] = dict(description["training"])
        self._predictor = predictor
        self._explainer = Explainer(predictor.assessor, knowledge.names)
        self._answerer = Answerer(predictor, knowledge, self._explainer)
        super().__init__(Asker(predictor, knowledge, schooling or Schooling()))
        self._knowledge = knowledge
        self._description = description

    @property
    def entities(self) -> Vocabulary:
        return self._knowledge.names.entities

    @property
    def relations(self) -> Vocabulary:
        return self._knowledge.names.relations

    @property
    def types(self) -> Vocabulary | None:
        return self._knowledge.types.types if self._knowledge.types else None

    def __repr__(self) -> str:
        return (
            f"<Model {self.name}: {len(self.entities):,} entities, {len(self.relations):,} "
            f"relations, {len(self._knowledge.facts):,} known facts>"
        )

    def _repr_html_(self) -> str:
        valid = self.training["valid"]
        note = valid and f"On {valid['facts']:,} validation facts, when it was trained."
        return render("notebook", title=repr(self)[1:-1], result=valid, note=note)

    def predict(
        self,
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        top: int = 10,
        *,
        description: str | None = None,
        candidates: Labels | None = None,
        type: str | None = None,
        typed: bool = False,
        include_known: bool = False,
        explain: bool = False,
        encoding: str = "utf-8",
    ) -> pd.DataFrame:
        """The best new facts that fill in whichever of head, relation and tail is left out.

        Answers come only from the `candidates`, from one `type` or, with `typed`, from the types
        that suit the relation. `probability` is the share of suggestions like this one that proved
        to be held-out facts, among questions that had one. `explain` adds each row's `reasons`.
        With a `description`, even an empty one, the head or the tail is the name of a new entity.
        """
        _require_one_gap(head, relation, tail)
        asking = Asking(checked_top(top), candidates, type, typed, include_known, explain)
        model = self
        if description is not None:
            mine = self._predictor, self._knowledge
            model = Model(*with_stranger(*mine, head, tail, description), self._description)
            asking = asking._replace(shunned=len(self.entities))
        patterns = model._pattern(head, relation, tail)[None]
        return model._answerer.answer(patterns, asking, encoding)[0]

    def predict_many(
        self,
        queries: Source,
        top: int = 10,
        *,
        candidates: Labels | None = None,
        type: str | None = None,
        typed: bool = False,
        include_known: bool = False,
        explain: bool = False,
        **reading: Unpack[ReadingOptions],
    ) -> pd.DataFrame:
        """`predict` for each row of a file or list, whose gap is blank, None or "?".

        The column `query` numbers the rows from 1.
        """
        reader = Reader(**reading)
        asking = Asking(checked_top(top), candidates, type, typed, include_known, explain)
        patterns = read_queries(queries, self._knowledge.names, reader)
        frame, sizes = self._answerer.answer(patterns, asking, reader.dialect.encoding)
        frame["query"] = np.repeat(np.arange(1, len(sizes) + 1), sizes)
        return frame

    def score(
        self,
        triples: Source,
        side: Literal["head", "tail"] | None = None,
        *,
        allow_unknown: bool = False,
        **reading: Unpack[ReadingOptions],
    ) -> pd.DataFrame:
        """One row for each input row, in order.

        With a `side`, the score is the one that `predict` and `evaluate` rank that end by; with
        none it is the mean of the two, and `probability` is that of `discover`. An unknown name is
        an error, unless `allow_unknown` is set: then its row has no score and is marked `unknown`.
        """
        if side not in _SIDES:
            raise SettingError(f"side must be 'head', 'tail' or left out, not {side!r}.")
        rows = Reader(**reading).rows(triples, self.relations)
        ids = self._knowledge.names.ids_of(rows.triples)
        is_unknown = ~has_known_names(ids)
        if is_unknown.any() and not allow_unknown:
            raise unknown_name(self._knowledge.names, rows, ids)
        found = self._predictor.score(self._knowledge.placed(ids[~is_unknown]), _SIDES[side])
        columns = np.full((2, len(rows)), np.nan)
        columns[:, ~is_unknown] = found.score, found.probability
        frame = triples_frame(rows.triples, score=columns[0], probability=columns[1])
        frame = frame.assign(unknown=is_unknown) if allow_unknown else frame
        return self._knowledge.names.named(frame, ids)

    def explain(self, head: str, relation: str, tail: str, top: int = 10) -> pd.DataFrame:
        """The graph's paths and analogies that speak for a triple, the most confident first."""
        if None in (head, relation, tail):
            raise SettingError("Give all three of head, relation and tail.")
        rows = self._explainer.explain(self._ids(head, relation, tail), checked_top(top))
        return Reasons(rows, columns=self._explainer.columns)

    def rules(self, relation: str | None = None, top: int | None = 20) -> pd.DataFrame:
        """The mined path rules, the most confident first. `top=None` gives all."""
        return self._explainer.rules(
            self._relation(relation), top if top is None else checked_top(top)
        )

    def export_rules(
        self, path: str | os.PathLike[str], relation: str | None = None, top: int | None = None
    ) -> int:
        """Write the rules to a new text file, as `train` reads them, and give their number."""
        rules = self.rules(relation, top)
        write_rules(path, rules)
        return len(rules)

    def discover(
        self,
        relation: str | None = None,
        top: int = 20,
        *,
        entity: str | None = None,
        explain: bool = False,
    ) -> pd.DataFrame:
        """The likeliest missing facts of the whole graph, or of one relation or entity.

        `probability` is the share of finds like this one that are true, if the graph lacks no more
        facts than were held out in training.
        """
        if checked_top(top) > _MOST_DISCOVERED:
            raise SettingError(f"top must be at most {_MOST_DISCOVERED:,}, not {top!r}.")
        about = None if entity is None else self.entities.id_of(as_label(entity))
        focus = Focus(self._relation(relation), about)
        found = self._predictor.discover(focus, self._knowledge.is_open, int(top))
        return self._answerer.frame(found, explain=explain)

    def audit(
        self, relation: str | None = None, top: int | None = 20, *, progress: bool | None = None
    ) -> pd.DataFrame:
        """The known facts likeliest to be wrong, each judged by a model that never saw it.

        `probability` is that the fact is true, at even odds against a corruption. `top=None` gives
        all that can be judged. This takes about as long as four runs of quick training.
        """
        wanted, count = self._relation(relation), top if top is None else checked_top(top)
        knowledge = self._knowledge
        facts = knowledge.names.distinct(knowledge.facts.numpy(force=True))
        odds = audit_facts(
            knowledge.placed(facts), knowledge.shape, self.settings["seed"], progress
        )
        is_asked = np.full(len(facts), True) if wanted is None else facts[:, 1] == wanted
        if unjudged := int(np.isnan(odds[is_asked]).sum()):
            logger.warning(
                "Facts left out, since too little else is known of their names: %d", unjudged
            )
        rows = (is_asked & ~np.isnan(odds)).nonzero()[0]
        rows = rows[np.argsort(odds[rows], kind="stable")[:count]]
        return self._answerer.frame(Scored(facts[rows], odds[rows], sigmoid(odds[rows])))

    def classify(
        self,
        triples: Source,
        negatives: Source | None = None,
        *,
        fit: Source | None = None,
        fit_negatives: Source | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> Classification:
        """Judge triples true or false. Given `negatives` or a label column, measure the verdicts.

        The thresholds are those fitted in training, unless `fit` gives other triples to fit them
        on, with a label column or with `fit_negatives`.
        """
        if fit is None and fit_negatives is not None:
            raise SettingError("fit_negatives needs true triples beside it. Give fit too.")
        reader, knowledge = Reader(**reading), self._knowledge
        asked = read_labelled(reader, knowledge, triples, negatives)
        lessons = None if fit is None else read_labelled(reader, knowledge, fit, fit_negatives)
        return classify_rows(self._predictor, knowledge, asked, lessons)

    def similar(self, name: str, top: int = 10) -> pd.DataFrame:
        """The other entities whose vectors have the highest cosine with this one's."""
        entity = self.entities.id_of(as_label(name))
        allowed = self._knowledge.in_use[0]
        found = nearest_entities(self._embedding, entity, checked_top(top), allowed)
        ids, cosines = (values.numpy(force=True) for values in found)
        labels = self.entities.labels_of(ids).to_pandas()
        frame = pd.DataFrame({"entity": labels, "similarity": cosines.astype(float)})
        if self.entities.names is None:
            return frame
        return frame.assign(entity_name=self.entities.names_of(ids).to_pandas())

    def search(self, text: str, top: int = 10) -> pd.DataFrame:
        """The entities and relations whose label or name holds every word of `text`."""
        return search_names(self._knowledge, as_label(text), checked_top(top))

    def evaluate(
        self,
        test: Source,
        *,
        candidates: Labels | None = None,
        typed: bool = False,
        **reading: Unpack[ReadingOptions],
    ) -> Evaluation:
        """Rank the heads and tails of test facts. Of a folder of splits, its test file is used.

        Rivals are all entities, or only the `candidates`, or with `typed` only those whose type
        suits the relation. The result says which.
        """
        reader, knowledge = Reader(**reading), self._knowledge
        graph, ids, among = reader.test_graph(test, self.relations), None, EVERYONE
        if not len(graph):
            raise DataError("The test data holds no facts.")
        if candidates is not None:
            ids = read_labels(candidates, self.entities, reader.dialect.encoding)
            among = f"the {len(ids):,} candidates"
        among += " of a type that suits the relation" * typed
        facts, only = graph.ids_under(knowledge.names), knowledge.restriction(ids, typed=typed)
        scorer = self._predictor.assessor.scorer
        return evaluate_facts(scorer, knowledge, facts, graph.dropped, None, only, among)

    def update(
        self,
        add: Source | None = None,
        retract: Source | None = None,
        *,
        retract_entities: Sequence[str] = (),
        retract_relations: Sequence[str] = (),
        names: Pairs | None = None,
        descriptions: Pairs | None = None,
        types: Pairs | None = None,
        freeze: bool = False,
        new_graph: bool = False,
        progress: bool | None = None,
        **reading: Unpack[ReadingOptions],
    ) -> "Model":
        """A new model that knows the facts of `add`, and no longer those of `retract`.

        A fact that `add` labels false is retracted too. `freeze` leaves every old vector as it is.
        With `new_graph`, `add` takes the place of the whole graph, and the relations' vectors,
        rules and reranker carry over to it. The last of `training["updates"]` reports the changes
        and their effect on validation.
        """
        gone = (
            [vocabulary.id_of(as_label(one)) for one in ([some] if isinstance(some, str) else some)]
            for vocabulary, some in zip(
                (self.entities, self.relations), (retract_entities, retract_relations), strict=True
            )
        )
        reader = Reader(**reading)
        added = None
        if add is not None:
            added = reader.graph(add, ["valid"], self.relations, needs_true=False)
        retracted = None if retract is None else reader.graph(retract, [], self.relations)
        told = names, descriptions, types, reader.dialect.encoding
        manner = Manner(*told, freeze, new_graph, progress)
        mine = self._predictor, self._knowledge, self._description
        return Model(
            *update_model(*mine, Edit(added, retracted, *gone), manner), self._asker.schooling
        )

    def vectors(
        self, *, relations: bool = False, sets: Any = None, pool: str | None = None
    ) -> pd.DataFrame:
        """The first embedding's vector of each entity, or of each relation, indexed by label.

        `sets` maps names to members, or has rows of a member and its set. Each set then gets the
        "mean" or the "sum" of its members' vectors.
        """
        vectors = Vectors.of(self._embedding, self._knowledge, relations)
        return pooled(vectors, sets, pool).to_frame()

    def export_vectors(
        self,
        path: str | os.PathLike[str],
        format: str | None = None,
        *,
        relations: bool = False,
        sets: Any = None,
        pool: str | None = None,
        replace: bool = False,
    ) -> int:
        """Write them as "parquet", "numpy", "word2vec" or "projector", and give their number."""
        vectors = pooled(Vectors.of(self._embedding, self._knowledge, relations), sets, pool)
        vectors.write(path, format, replace)
        return len(vectors.values)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model folder. An earlier model there is replaced atomically; nothing else is."""
        mine = self._predictor, self._knowledge, self._description, self._asker.schooling
        save_model(Path(path).expanduser(), *mine)

    @property
    def _embedding(self) -> Factorized:
        return self._predictor.assessor.embedding.model

    def _ids(self, *parts: str | None) -> Ids:
        """A triple's ids, with -1 for a part that is left out."""
        pairs = zip(parts, self._knowledge.names.by_column, strict=True)
        return np.array(
            [-1 if part is None else names.id_of(as_label(part)) for part, names in pairs]
        )

    def _pattern(self, head: str | None, relation: str | None, tail: str | None) -> Ids:
        _require_one_gap(head, relation, tail)
        if self._predictor.text:
            require_known(self.entities, head, tail)
        return self._ids(head, relation, tail)

    def _relation(self, relation: str | None) -> int | None:
        return None if relation is None else self.relations.id_of(as_label(relation))


def _require_one_gap(*parts: str | None) -> None:
    if parts.count(None) != 1:
        raise SettingError("Give exactly two of head, relation and tail; the third is predicted.")


def load(
    path: str | os.PathLike[str], *, model: type[Factorized] | None = None, device: str = "auto"
) -> Model:
    """Open a model folder. For a model of your own, pass its class: no code is ever loaded."""
    custom = None if model is None else model_class(model)
    return Model(*load_model(Path(path).expanduser(), custom, choose_device(device)))
