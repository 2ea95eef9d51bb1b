from tests.model.networks import torch  # skips these tests where there is no torch

# isort: split
from mclnn.model.training.objective import UNSURE, loss


def gradient(logits, targets):
    """For one stride. The last label is the background."""
    logits = torch.tensor([[logits]], requires_grad=True)
    loss(logits, torch.tensor([[targets]]), "sigmoid").backward()
    return logits.grad[0, 0]


def test_a_label_that_may_or_may_not_sound_is_left_alone():
    pushes = gradient([0.0, 2.0, 2.0, 0.0], [1, UNSURE, 0, 0])
    assert pushes[0] < 0 == pushes[1] < pushes[2]


def test_two_sounds_that_are_both_there_do_not_compete():
    beside_weak, beside_strong = (
        gradient([1.0, other, 0.0, 0.0], [1.0, 1, 0, 0]) for other in (0, 9)
    )
    assert beside_weak[0] == beside_strong[0]
