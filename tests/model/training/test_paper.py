"""The paper's presets, its front end, and the fast way to train on its segments."""

from pathlib import Path

import numpy as np
import pytest

from mclnn.model.audio.decoder import read_audio
from mclnn.model.audio.frontend import mel_power
from mclnn.model.audio.synthetic import trial_signal
from mclnn.model.common.errors import UsageError
from mclnn.model.network.architecture import Layer
from mclnn.model.presets.preset import load_preset, preset_names
from tests.model.dense import dense_segment_logits
from tests.model.networks import network_of, torch
from tests.rigs import needs, sounds
from tests.rigs.commands import listen, matching, refused

PAPERS = [name for name in preset_names() if load_preset(name).network.normalisation == "clip"]


def test_the_presets_have_table_11s_segments():
    frames = {"ballroom": 96, "homburg": 22, "gtzan": 27, "ismir2004": 27, "esc10": 101}
    frames |= {"esc50": 69, "urbansound8k": 81}
    assert {name: load_preset(name).network.segment_frames for name in frames} == frames


@pytest.mark.parametrize(
    ("name", "model"),
    [("esc10-best", "esc10"), ("esc50-best", "esc50"), ("esc50-default", "default-model")],
)
def test_a_preset_that_stands_for_a_network_changes_only_how_it_is_trained(name, model):
    ours, theirs = (
        load_preset(one).network.model_dump(exclude={"layer_dropout", "output"})
        for one in (name, model)
    )
    assert ours == theirs


def test_mixing_blends_the_labels_as_it_blends_the_frames():
    from mclnn.model.training.segment_recipe import mixed

    targets = torch.eye(6)
    inputs, shares = mixed(targets[:, None].expand(6, 4, 6), targets, 1, np.random.default_rng(0))
    torch.testing.assert_close(inputs, shares[:, None].expand_as(inputs))
    torch.testing.assert_close(shares.sum(1), torch.ones(6))
    assert (shares > 0).sum(1).tolist() == [2] * 6


@pytest.mark.parametrize("optimiser", ["cosine", "adam", "muon"])
def test_a_falling_rate_goes_from_its_peak_to_nearly_zero(optimiser):
    from mclnn.model.common.progress import progress_bars
    from mclnn.model.training.cache import store_roots
    from mclnn.model.training.clips import Prepared
    from mclnn.model.training.segment_recipe import SegmentRecipe

    random, clips = np.random.default_rng(0), [Prepared(one, Path(f"{one}.npy")) for one in "ab"]
    for clip in clips:
        store_roots(clip.file, random.uniform(0.1, 1, (9, 200, 64)))
    changes = {"segments": {"optimiser": optimiser}, "training": {"epochs": 1, "batch_size": 1}}
    preset = load_preset("esc50-default").changed(changes, "")
    recipe = SegmentRecipe(Path("run"), preset, clips, [], progress_bars(quiet=True))
    rates = [recipe.optimisers[0].param_groups[0]["lr"] for _ in recipe.batches(random)]
    assert max(rates) == preset.training.learning_rate
    assert 0 < rates[-1] < max(rates) / 20


@pytest.mark.parametrize("name", ["esc10", "esc10-unmasked", "ballroom", "homburg"])
def test_shared_segments_give_the_gradients_of_dense_segment_by_segment_training(name):
    from mclnn.model.training.segment_recipe import segment_loss

    network = network_of(name).network.eval()
    shape = (2, network.architecture.segment_frames + 9, len(network.z_score.mean))
    inputs, targets = torch.randn(shape), torch.eye(3)[[0, 2]]
    fast, dense = (
        torch.autograd.grad(segment_loss(logits, targets), list(network.parameters()))
        for logits in (network.segment_logits(inputs), dense_segment_logits(network, inputs))
    )
    for ours, theirs in zip(fast, dense, strict=True):
        assert (ours - theirs).norm() < 2e-3 * theirs.norm()


def test_the_front_end_is_librosas_decibels_and_deltas():
    needs.module("librosa")
    import librosa

    checkpoint = network_of("esc10")
    mel = mel_power(trial_signal(0, 40_000, 22_050), checkpoint.preset.front_end)
    level = librosa.power_to_db(mel.T, ref=np.max, amin=1e-30)
    expected = np.concatenate([level, librosa.feature.delta(level)]).T
    inputs = checkpoint.network.normalise(torch.from_numpy(mel)[None])[0]
    np.testing.assert_allclose(inputs, expected, atol=1e-3)


def test_z_scoring_takes_its_statistics_from_all_batches():
    z_score, inputs = network_of("esc10").network.z_score, torch.randn(9, 20, 120) * 7 - 30
    z_score.fit(inputs.split(4))
    spread, mean = torch.std_mean(z_score(inputs), (0, 1), correction=0)
    torch.testing.assert_close((mean, spread), (torch.zeros(120), torch.ones(120)))


def test_a_local_layer_has_weights_of_its_own_for_each_place_in_a_segment():
    from mclnn.model.network.layers import LocalLayer

    spec = Layer(nodes=4, order=1, mask="none", local=True)
    layer, frames = LocalLayer(spec, 5, 3, torch.nn.Identity()), torch.randn(1, 9, 5)
    output = layer(frames, 2)
    assert output.shape == (1, 3, 3, 4)
    for segment, place in np.ndindex(3, 3):
        window = frames[0, 2 * segment + place :][:3].flatten()
        torch.testing.assert_close(output[0, segment, place], window @ layer.weight[place])


def test_a_clip_is_repeated_without_its_padding_then_delayed_and_shifted():
    from mclnn.model.training.clips import variants

    changes = {"pitch_shifts": [12], "delays": [10 * 512 / 22_050]}
    preset = load_preset("esc10").changed({"segments": changes}, "")
    time = np.arange(22_050) / 22_050
    fading = np.pad(np.sin(2 * np.pi * 1000 * time) * (1.5 - time), (0, 80_000)).astype(np.float32)
    plain, delayed, shifted = variants(fading, preset.front_end, preset.segments)
    assert plain.shape == (200, 60)
    assert plain.sum(1).min() > plain.sum(1).max() / 10
    np.testing.assert_allclose(delayed[20:].sum(1), plain[10:-10].sum(1), rtol=1e-3)
    octave = mel_power(np.sin(2 * np.pi * 2000 * time).astype(np.float32), preset.front_end)
    assert shifted.sum(0).argmax() == octave.sum(0).argmax()


def test_the_two_votes_can_differ():
    from mclnn.model.evaluation.trial import votes

    scores = torch.tensor([[0.51, 0.49], [0.51, 0.49], [0.1, 0.9]])
    assert votes(scores, ["a", "b"]) == {"probability": "b", "majority": "a"}


@pytest.mark.parametrize(
    ("name", "pooling"),
    [*((name, "mean") for name in PAPERS), ("gtzan", "flatten"), ("esc50", "max")],
)
def test_every_preset_streams_once_its_normalisation_is_causal(name, pooling):
    from mclnn.export.convert import convert
    from mclnn.export.verify import verify

    checkpoint = network_of(name, normalisation="running", pooling=[pooling])
    checkpoint.network.z_score.fit([torch.randn(1, 9, len(checkpoint.network.z_score.mean)) + 1])
    assert verify(convert(checkpoint), checkpoint.network) < 1e-4


def test_export_names_the_setting_that_cannot_stream():
    network_of("homburg").save(Path("best.pt"))
    assert 'normalisation = "running"' in refused("export", "best.pt", "-o", "my.onnx")


def test_a_segment_longer_than_its_clip_is_refused():
    with pytest.raises(UsageError, match="does not fit"):
        network_of("esc10", extra_frames=200)


def test_the_papers_network_is_shipped_and_hears_alike_at_any_gain():
    clip = needs.shared("data/ESC-10/009 - Rooster/1-26806-A.ogg")
    samples = read_audio(clip, sounds.RATE)
    files = [sounds.save(Path(f"{n}.wav"), samples / 10**n, subtype="FLOAT") for n in (0, 2)]
    loud, quiet = matching(listen(*files, "--model", "esc10"), type="summary")
    assert loud["label"] == quiet["label"] == "rooster"
    assert loud["scores"] == pytest.approx(quiet["scores"], abs=0.02)


@pytest.mark.parametrize(
    "layer",
    [
        {"mask": "paper", "nodes": 6, "order": 5, "bandwidth": 20, "overlap": -5},
        {"mask": "bands", "nodes": 4, "order": 2, "bandwidth": 5, "overlap": 1, "shared": True},
        {"mask": "none", "nodes": 3, "order": 5, "local": True},
    ],
)
def test_training_steps_are_adams_on_the_cosine_coefficients_of_the_weights(layer):
    from scipy.fft import dct

    from mclnn.model.training.cosine_adam import CosineAdam

    network = network_of("esc10-shallow", layers=[layer], extra_frames=2).network.eval()
    tested = network.local or network.blocks[0].layer
    frames = tested.spec.window_frames
    gains = np.minimum(1, np.arange(1, frames + 1) / min(8, frames))
    basis = torch.tensor(dct(np.eye(frames), axis=0, norm="ortho").T * gains).float()
    first = tested.by_frame(tested.weight).detach().clone()
    coefficients = torch.zeros_like(first, requires_grad=True)
    ours, plain = CosineAdam(network, 0.01, 0), torch.optim.Adam([coefficients], 0.01)
    for _ in range(3):
        network.segment_logits(torch.randn(2, 20, 120)).square().mean().backward()
        plain.zero_grad()
        (basis @ coefficients).backward(tested.by_frame(tested.weight.grad))
        plain.step()
        ours.step()
    moved = tested.by_frame(tested.weight) - first
    assert moved.abs().max() > 0.01
    torch.testing.assert_close(moved, basis @ coefficients, atol=1e-3, rtol=0)
