"""The loop and its optimisers, on problems that have nothing to do with graphs."""

import pytest
import torch

from tercet import NonFiniteError, SettingError
from tercet.training.devices import choose_device
from tercet.training.loop import Course, fit
from tercet.training.optimiser import RowOptimiser
from tercet.training.stopping import EarlyStopping
from tercet.training.tables import RowTable


class Climb:
    """Each SGD step adds the learning rate to the table's one value."""

    steps_per_epoch = 1

    def __init__(self):
        self.table = RowTable(torch.zeros(1, 1))

    def batches(self):
        yield torch.tensor([0])

    def loss(self, batch):
        return -self.table[batch].sum()

    def run(self, epochs, rate=1.0, stopping=None, **options):
        return fit(
            self, Course(RowOptimiser("sgd", [self.table], [rate]), stopping), epochs, **options
        )


@pytest.mark.parametrize(
    ("name", "peer"),
    [("sgd", torch.optim.SGD), ("adagrad", torch.optim.Adagrad), ("adam", torch.optim.SparseAdam)],
)
@pytest.mark.filterwarnings("ignore:Sparse invariant")
def test_optimisers_equal_pytorchs(name, peer):
    torch.manual_seed(0)
    embedding = torch.nn.Embedding(20, 6, sparse=True)
    table = RowTable(embedding.weight.detach().clone())
    table.learning = True
    ours, theirs = RowOptimiser(name, [table], [0.05]), peer(embedding.parameters(), lr=0.05)
    for _ in range(8):
        first, second = torch.randint(20, (2, 7))
        (table[first] * table[second]).sin().sum().backward()
        ours.move(ours.next_pace())
        theirs.zero_grad()
        (embedding(first) * embedding(second)).sin().sum().backward()
        theirs.step()
    torch.testing.assert_close(table.values, embedding.weight.detach(), rtol=1e-4, atol=1e-4)


def test_stopping_waits_out_its_patience_and_restores_the_best_weights():
    climb = Climb()
    stopping = EarlyStopping(lambda: -abs(float(climb.table.values) - 6), every=2, patience=3)
    history = climb.run(100, stopping=stopping)
    assert len(history.epoch_seconds) == 12
    assert stopping.best_epoch == float(climb.table.values) == 6


def test_decay_falls_linearly_to_zero():
    climb = Climb()
    climb.run(4, decay=True)
    assert float(climb.table.values) == 1 + 0.75 + 0.5 + 0.25


def test_a_non_finite_loss_is_an_error():
    with pytest.raises(NonFiniteError, match="learning rate"):
        Climb().run(5, rate=3e38)


def test_the_bar_shows_time_left_on_standard_error(capsys, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    Climb().run(3, progress=None)
    printed = capsys.readouterr()
    assert printed.out == ""
    assert "epoch 3/3" in printed.err
    assert "left" in printed.err


def test_progress_outside_a_terminal_is_plain_lines(capsys, monkeypatch):
    monkeypatch.setattr("tercet.training.progress._LINE_SECONDS", 0)
    Climb().run(3, progress=None)
    assert capsys.readouterr().err == ""
    Climb().run(3, progress=True)
    assert "epoch 2/3, at most 0:00:00 left\n" in capsys.readouterr().err


def test_a_missing_device_is_an_error():
    with pytest.raises(SettingError, match="cpu"):
        choose_device("cuda:99")
