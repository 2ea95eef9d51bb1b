import itertools

import numpy as np
import pytest

from mclnn.model.audio.frontend import mel_power
from mclnn.model.audio.synthetic import trial_signal
from mclnn.model.network.architecture import Architecture, Layer
from mclnn.model.network.mask import band_mask, paper_mask
from tests.model.networks import PAPER_ESC10, PRESETS, torch, untrained


@pytest.mark.parametrize(
    ("features", "nodes", "bandwidth", "overlap", "ones"),
    [
        (120, 300, 20, -5, 4980),
        (300, 200, 5, 3, 995),
        (256, 220, 40, -10, 7376),
        (220, 200, 10, 3, 1940),
    ],
)
def test_the_mask_has_as_many_ones_as_the_authors(features, nodes, bandwidth, overlap, ones):
    assert paper_mask(features, nodes, bandwidth=bandwidth, overlap=overlap).sum() == ones


def test_the_mask_is_filled_column_by_column():
    assert (~paper_mask(120, 300, bandwidth=20, overlap=-5).any(axis=0)).sum() == 21
    mask = paper_mask(9, 3, bandwidth=5, overlap=3)
    assert [np.flatnonzero(node).tolist() for node in mask.T] == [
        [0, 1, 2, 3, 4], [2, 3, 4, 5, 6], [4, 5, 6, 7, 8],
    ]  # fmt: skip


def test_a_group_of_nodes_sees_every_channel_of_its_bands():
    mask = band_mask(4, 2, 1, bandwidth=3, overlap=1)
    assert [np.flatnonzero(node).tolist() for node in mask.T] == [[0, 1, 2, 3], [2, 3, 4, 5, 6, 7]]


def test_a_segment_is_one_frame_longer_than_equation_2():
    assert Architecture(**PAPER_ESC10).segment_frames == 2 * 15 * 2 + 40 + 1


def test_the_layer_is_equation_3_read_literally():
    from mclnn.model.network.layers import ConditionalLayer

    n, features, nodes, frames = 2, 7, 5, 8
    layer = ConditionalLayer(Layer(nodes=nodes, order=n, bandwidth=3, overlap=-1), features, 1)
    torch.nn.init.normal_(layer.bias)
    x, mask = torch.randn(frames, features), paper_mask(features, nodes, bandwidth=3, overlap=-1)
    y = layer(x[None])[0]
    assert len(y) == frames - 2 * n
    for t, j in itertools.product(range(n, frames - n), range(nodes)):
        total = layer.bias[j] + sum(
            x[u + t, i] * layer.weight[u + n, i, j] * float(mask[i, j])
            for u in range(-n, n + 1)
            for i in range(features)
        )
        assert y[t - n, j].item() == pytest.approx(total.item(), abs=1e-5)


@pytest.mark.parametrize("name", PRESETS)
def test_every_layer_is_equation_4_under_its_mask(name):
    for block in untrained(name).network.blocks:
        layer, spec = block.layer, block.layer.spec
        x, weights = torch.randn(40, layer.features), layer.masked_weights()
        assert ((weights != 0) == layer.mask).all()
        bias = layer.bias.repeat(weights.shape[2] // len(layer.bias))
        expected = [
            bias + sum(x[t + u] @ weights[u] for u in range(spec.window_frames))
            for t in range(0, len(x) - 2 * spec.order, spec.stride)
        ]
        torch.testing.assert_close(layer(x[None])[0], torch.stack(expected), atol=1e-4, rtol=0)


def frames_for(name, strides):
    preset = PRESETS[name]
    length = strides * preset.network.stride_frames * preset.front_end.hop_samples
    return torch.from_numpy(mel_power(trial_signal(0, length, 16_000), preset.front_end))[None]


@pytest.mark.parametrize("name", PRESETS)
def test_a_decision_depends_on_the_last_q_frames_and_no_later_one(name):
    network, mel = untrained(name).network, frames_for(name, 200)
    shape = network.architecture
    end = 190 * shape.stride_frames
    changed = mel.clone()
    changed[:, end:] = changed[:, : end - shape.segment_frames - shape.context_frames] = 1.0
    torch.testing.assert_close(network(changed)[:, 189], network(mel)[:, 189])
    assert not torch.allclose(network(changed)[:, 190], network(mel)[:, 190])


def test_scores_do_not_depend_on_gain():
    network, mel = untrained("live").network, frames_for("live", 40)[:, :100]
    torch.testing.assert_close(network.scores(mel * 1e-2), network.scores(mel), atol=1e-3, rtol=0)
