"""Run by torchrun: the command line, with a checkpoint each epoch and a last process that is killed
at a given step of the first attempt."""

import os
import sys

from tercet.cli.main import main
from tercet.training import checkpoints
from tercet.training.optimiser import RowOptimiser


def next_pace(optimiser, *arguments, usual=RowOptimiser.next_pace):
    is_last = int(os.environ["RANK"]) + 1 == int(os.environ["WORLD_SIZE"])
    is_first_try = os.environ.get("TORCHELASTIC_RESTART_COUNT", "0") == "0"
    if is_last and is_first_try and optimiser.steps == step:
        os.kill(os.getpid(), 9)
    return usual(optimiser, *arguments)


if __name__ == "__main__":
    checkpoints._LEAST_SECONDS = checkpoints._WORK_FOR_A_SAVE = 0
    RowOptimiser.next_pace, step = next_pace, int(sys.argv.pop(1))
    main()
