"""The choice scorer: MLP([statement; graph encoder(statement, evidence)]), and its training."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence

from tercet.answering.choices.encoder import WIDTH, Exhibit, GraphEncoder, Sources
from tercet.answering.choices.graph_reasoning import GraphReasoning
from tercet.answering.choices.grounding import Statement
from tercet.answering.choices.kagnet import KagNet
from tercet.answering.choices.mhgrn import MHGRN
from tercet.answering.choices.path_generator import PathGenerator
from tercet.answering.choices.relation_network import RelationNetwork
from tercet.data.questions import Question
from tercet.kernels.adjacency import Array
from tercet.links.evidence.index import spread
from tercet.training.examples import Examples
from tercet.training.stopping import EarlyStopping

ENCODERS: dict[str, type[GraphEncoder]] = {
    "text": GraphEncoder,
    "relation-network": RelationNetwork,
    "kagnet": KagNet,
    "graph-reasoning": GraphReasoning,
    "pg": PathGenerator,
    "mhgrn": MHGRN,
}

_BATCH, _RATE, _PATIENCE = 64, 2e-3, 2
_EPOCHS, _FEWEST_STEPS = 3, 300
_QUESTIONS_A_BLOCK = 256
# The length of the text vectors as inputs. Longer ones are learned by heart sooner.
_LOUDNESS = 1.5


class ChoiceScorer(nn.Module):
    """A statement is a question with one choice. The text encoder is frozen."""

    def __init__(self, method: str, sources: Sources) -> None:
        super().__init__()
        self.sources, width = sources, sources.text.encode([""]).shape[1]
        self.statement = nn.Sequential(nn.Dropout(0.3), nn.Linear(3 * width, WIDTH), nn.GELU())
        self.graph = ENCODERS[method](sources, width)
        self.hidden = nn.Sequential(nn.Linear(WIDTH + 2 + self.graph.size, WIDTH), nn.GELU())
        self.out = nn.Linear(WIDTH + 2, 1)
        self.to(sources.facts.device)

    def read(self, texts: Tensor) -> tuple[Tensor, Tensor]:
        """Statement vectors, and two cosines, from the vectors of question, choice and both."""
        question, choice, both = texts.float().unbind(1)
        scale = texts.shape[2] ** 0.5
        cosines = torch.stack([(question * choice).sum(1), (both * choice).sum(1)], 1)
        inputs = torch.cat([choice, 2 * (both - question), question * choice * scale], 1)
        return self.statement(inputs * _LOUDNESS), 8 * cosines

    def forward(self, texts: Tensor, evidence: Any) -> Tensor:
        statements, cosines = self.read(texts)
        hidden = self.hidden(torch.cat([statements, cosines, self.graph(statements, evidence)], 1))
        scores: Tensor = self.out(torch.cat([hidden, cosines], 1))[:, 0]
        return scores


class Exam:
    """Questions with all that a scorer needs for them, gathered once."""

    def __init__(
        self, scorer: ChoiceScorer, questions: Sequence[Question], progress: bool | None
    ) -> None:
        self._scorer, self._sizes = scorer, np.array([len(one.choices) for one in questions])
        self._firsts = self._sizes.cumsum() - self._sizes
        statements = [Statement(one.text, choice) for one in questions for choice in one.choices]
        texts = [text for one in statements for text in (*one, " ".join(one))]
        self._texts = scorer.sources.text.encode(texts, progress).view(len(statements), 3, -1)
        self._evidence = scorer.graph.gather(statements, progress)
        self.right = torch.tensor([one.right_choice or 0 for one in questions])

    def logits(self, questions: Array) -> Tensor:
        """[n, most choices]"""
        rows = spread(self._firsts[questions], self._sizes[questions])[1]
        scores = self._scorer(self._texts[rows], self._evidence(rows))
        parts = scores.split(self._sizes[questions].tolist())
        return pad_sequence(list(parts), batch_first=True, padding_value=-torch.inf)

    @torch.no_grad()
    def accuracy(self, questions: Array) -> float:
        self._scorer.eval()
        blocks = np.array_split(questions, len(questions) // _QUESTIONS_A_BLOCK + 1)
        chosen = torch.cat([self.logits(block).argmax(1) for block in blocks])
        return float((chosen.cpu() == self.right[questions]).float().mean())

    @torch.no_grad()
    def exhibits(self, statement: int) -> list[Exhibit]:
        """The weightiest first."""
        rows = np.array([statement])
        vector = self._scorer.eval().read(self._texts[rows])[0]
        found = self._scorer.graph.exhibits(vector, self._evidence(rows))
        return sorted(found, key=lambda exhibit: -exhibit.weight)

    def teach(
        self, train: Array, valid: Array, epochs: int | None, progress: bool | None
    ) -> dict[str, Any]:
        """Unless `epochs` are given, keep the weights that do best on `valid`."""

        def loss(rows: list[int]) -> Tensor:
            self._scorer.train()
            logits = self.logits(train[rows])
            return cross_entropy(logits, self.right[train[rows]].to(logits.device))

        examples, stopping = Examples([0] * len(train), _BATCH, loss), None
        if epochs is None:
            epochs = max(_EPOCHS, _FEWEST_STEPS // examples.steps_per_epoch)
            stopping = EarlyStopping(lambda: self.accuracy(valid), epochs // _EPOCHS, _PATIENCE)
        history = examples.fit(self._scorer, epochs, _RATE, progress, stopping=stopping)
        accuracy = self.accuracy(valid)
        return {"epochs": len(history.losses), "losses": history.losses, "valid_accuracy": accuracy}
