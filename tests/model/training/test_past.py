import pytest

from tests.rigs import needs


@pytest.mark.parametrize(
    ("count", "expected"),
    [
        (0, [[1, 2], [3, 4]]),
        (1, [[4, 1, 2], [0, 3, 4]]),
        (3, [[0, 3, 4, 1, 2], [0, 0, 0, 3, 4]]),
    ],
)
def test_a_scene_follows_another_even_where_a_layer_remembers_more_than_a_scene(count, expected):
    needs.module("torch")
    import torch

    from mclnn.model.network.sliding import after_others

    frames = torch.tensor([[1.0, 2], [3, 4]])[..., None]
    assert after_others(frames, count, torch.tensor([1, -1]))[..., 0].tolist() == expected
