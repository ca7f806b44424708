import numpy as np
import pytest

from statebench.config.grids import run_config
from statebench.runtime.world import World
from statebench.tasks import training_batch
from statebench.tasks.batches import gather
from statebench.training.curriculum import Planner
from statebench.training.ladder import Curriculum
from statebench.training.loader import Loader


@pytest.mark.parametrize("processes", [1, 8])
@pytest.mark.parametrize("level", ["general", "soluble"])
def test_a_step_at_the_published_scale_is_whole_and_under_5_percent_padding(level, processes):
    unpacked = ["train.window=null", "train.prefetch=false"]
    config = run_config(["experiment=paper", f"level={level}", *unpacked])
    planner = Planner(config.problem(), config.train, seed=0)
    shares = [
        Loader(planner, World(rank=rank, size=processes)).load(1, Curriculum())[0]
        for rank in range(processes)
    ]
    pieces = [piece for share in shares for piece in share]
    padded = [piece.tokens.numel() for piece in pieces]
    assert sum(piece.size for piece in pieces) > 0.95 * sum(padded)
    assert max(padded) <= config.train.micro_batch_tokens
    assert sum(len(piece.tokens) for piece in pieces) == sum(
        len(share.indices) for share in planner.plan(1, Curriculum())
    )
    loads = [sum(piece.size for piece in share) for share in shares]
    assert max(loads) < 1.1 * min(loads)


def test_gathered_rows_keep_their_tokens_and_labels():
    problem = run_config(["task=paper"]).problem()

    def batch(length, indices):
        return training_batch(
            problem, seed=0, split="train", step=1, indices=indices, length=length
        )

    both = gather([batch(8, range(3)), batch(32, range(3, 5))], np.array([1, 4]))
    for row, alone in enumerate([batch(8, [1]), batch(32, [4])]):
        for name, padding in (
            ("tokens", 0),
            ("answer_mask", 0),
            ("statement_ends", -1),
            ("states", -1),
        ):
            ours, expected = getattr(both, name)[row], getattr(alone, name)[0]
            assert np.array_equal(ours[: len(expected)], expected)
            assert (ours[len(expected) :] == padding).all()
