"""What the presets that end in -paper take from the authors' code."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from mclnn.model.common.errors import UsageError
from mclnn.model.presets.preset import load_preset
from tests.model.networks import Checkpoint, network_of, torch
from tests.rigs import needs

RATE = 22_050


def preset_with(name, **segments):
    return load_preset(name).changed({"segments": segments}, name)


@pytest.mark.parametrize(("name", "batch_segments"), [("esc10-paper", 600), ("esc50-paper", 300)])
def test_the_presets_train_the_released_networks_by_the_authors_settings(name, batch_segments):
    preset = load_preset(name)
    training, segments = preset.training, preset.segments
    assert preset.network == load_preset(name.removesuffix("-paper")).network
    assert (segments.optimiser, training.learning_rate, training.weight_decay) == ("adam", 1e-4, 0)
    assert training.batch_size * segments.neighbours == batch_segments
    assert (segments.patience, segments.averaging) == (50, 0)


def drawn_segments(neighbours, stride, batch_size):
    """An epoch's batches over 4 clips and a delayed copy of each, as (clip, copy, first frame)."""
    from mclnn.model.training.cache import store_roots
    from mclnn.model.training.clips import Prepared
    from mclnn.model.training.segment_batches import SegmentBatches, input_batches

    preset = preset_with("esc10", neighbours=neighbours, stride=stride, delays=[1])
    network, random = Checkpoint.untrained(preset, ["a", "b"]).network, np.random.default_rng(0)
    clips = [Prepared("a", Path(f"{number}.npy")) for number in range(4)]
    for clip in clips:
        store_roots(clip.file, random.uniform(0.1, 1, (2, 200, 60)))
    places = {
        segment.numpy().tobytes(): (clip, copy, first)
        for copy, batch in enumerate(input_batches(network, clips, 2))
        for clip, inputs in enumerate(batch)
        for first, segment in enumerate(inputs.unfold(0, 101, 1))
    }
    batches = []
    drawing = SegmentBatches(network, clips, preset.segments, Path("run"))
    for inputs, numbers in drawing.epoch(batch_size, random):
        stretches = [
            [places[segment.numpy().tobytes()] for segment in stretch]
            for stretch in inputs.unfold(1, 101, stride)
        ]
        assert [stretch[0][0] for stretch in stretches] == numbers.tolist()
        batches.append([place for stretch in stretches for place in stretch])
    assert not list(Path("run").iterdir())
    return batches


@pytest.mark.parametrize(
    ("neighbours", "stride", "batch_size", "segments"),
    [(1, 1, 200, 200), (20, 1, 10, 200), (None, 1, 2, 200), (500, 1, 2, 200), (5, 4, 10, 50)],
)
def test_an_epoch_draws_every_segment_once(neighbours, stride, batch_size, segments):
    batches = drawn_segments(neighbours, stride, batch_size)
    assert [len(batch) for batch in batches] == [segments] * 4
    every = [(clip, copy, at) for clip, copy in np.ndindex(4, 2) for at in range(0, 100, stride)]
    assert sorted(place for batch in batches for place in batch) == every


def test_stretches_that_do_not_divide_a_clip_overlap_and_leave_nothing_out():
    draws = Counter(place for batch in drawn_segments(30, 1, 8) for place in batch)
    assert len(draws) == 800
    assert set(draws.values()) == {1, 2}


def test_single_segments_are_drawn_across_all_clips():
    for batch in drawn_segments(1, 1, 200):
        assert len({(clip, copy) for clip, copy, _ in batch}) == 8


def test_a_band_that_only_a_shifted_copy_fills_is_standardised_too():
    from mclnn.model.common.progress import progress_bars
    from mclnn.model.training.cache import store_roots
    from mclnn.model.training.clips import Prepared
    from mclnn.model.training.segment_batches import input_batches
    from mclnn.model.training.segment_recipe import SegmentRecipe

    clips = [Prepared(label, Path(f"{label}.npy")) for label in "ab"]
    mels = np.random.default_rng(0).uniform(0.1, 1, (2, 200, 60))
    mels[0, :, -1] = 0
    for clip in clips:
        store_roots(clip.file, mels)
    preset = preset_with("esc50", pitch_shifts=[1])
    network = SegmentRecipe(Path("run"), preset, clips, [], progress_bars(quiet=True)).network
    assert network.z_score(torch.cat(list(input_batches(network, clips, 2)))).abs().max() < 6


def test_the_starting_weights_are_those_of_keras_1():
    from mclnn.model.training.starting_weights import authors

    torch.manual_seed(0)
    authors(network := Checkpoint.untrained(load_preset("esc10-paper"), ["a", "b"]).network)
    spreads = [layer.weight.std().item() for layer in network.layers]
    assert spreads == pytest.approx([0.0435, 0.0383], rel=0.01)
    assert network.dense[0].weight.abs().max().item() == pytest.approx((6 / 300) ** 0.5, rel=0.01)
    assert not any(one.any() for one in network.parameters() if one.ndim == 1)


def test_lagged_deltas_come_four_frames_late_and_the_levels_do_not():
    mel = torch.rand(1, 50, 60)
    centred, lagged = (
        network_of("esc10", lagged_deltas=lag).network.normalise(mel)[0] for lag in (False, True)
    )
    assert torch.equal(lagged[:, :60], centred[:, :60])
    assert torch.equal(lagged[4:, 60:], centred[:-4, 60:])


def test_each_frame_of_a_segment_can_have_slopes_of_its_own():
    shared, own = (network_of("esc10", frame_slopes=on).network.eval() for on in (False, True))
    inputs = torch.randn(2, 121, 120)
    # Untrained, all slopes are alike, so the two are one function.
    torch.testing.assert_close(own.segment_logits(inputs, 10), shared.segment_logits(inputs, 10))
    assert [block.activation.weight.numel() for block in own.blocks] == [71 * 300, 41 * 200]
    before = own.hidden(inputs[:, :101], with_past=None)
    own.blocks[1].activation.weight.data.view(41, 200)[7] = 1
    changed = (own.hidden(inputs[:, :101], with_past=None) != before).any(2).any(0)
    assert changed.nonzero().tolist() == [[7]]


@pytest.mark.parametrize("detail", ["frame_slopes", "lagged_deltas"])
def test_the_authors_details_are_refused_for_a_stream_before_any_training(detail):
    with pytest.raises(UsageError, match="need the normalisation 'clip'"):
        network_of("esc10", normalisation="running", **{detail: True})


def mels_of(samples, **segments):
    needs.module("librosa")
    from mclnn.model.training.clips import variants

    preset = preset_with("esc10", **segments)
    return variants(samples.astype(np.float32), preset.front_end, preset.segments)


def test_trimming_cuts_off_a_faint_tail_before_the_clip_is_repeated():
    time = np.arange(5 * RATE) / RATE
    samples = np.sin(2 * np.pi * 1000 * time) * np.where(time < 1, 1, 10 ** (-70 / 20))
    [kept], [trimmed] = mels_of(samples), mels_of(samples, trim_db=60)
    assert np.mean(kept.sum(1) > kept.sum(1).max() / 10) < 0.25
    assert np.mean(trimmed.sum(1) > trimmed.sum(1).max() / 10) > 0.9


def test_a_speed_changes_the_tempo_and_keeps_the_pitch():
    time = np.arange(5 * RATE) / RATE
    beats = np.sin(2 * np.pi * 1000 * time) * (1.1 + np.sin(2 * np.pi * 2 * time))
    mels = mels_of(beats, warps=[{"speed": 0.8}, {"speed": 1.25}])
    assert len({mel.sum(0).argmax() for mel in mels}) == 1
    hz = np.fft.rfftfreq(4096, 512 / RATE)
    tempos = [hz[abs(np.fft.rfft(mel.sum(1) - mel.sum(1).mean(), 4096)).argmax()] for mel in mels]
    assert tempos == pytest.approx([2, 1.6, 2.5], abs=0.05)


def test_a_warp_that_changes_nothing_gives_the_clip_itself():
    noise = np.random.default_rng(0).normal(size=5 * RATE)
    plain, warped = mels_of(noise, warps=[{}])
    assert warped == pytest.approx(plain, rel=1e-3)


@pytest.mark.parametrize("semitones", [-6, -2, 2, 6])
def test_a_warp_puts_a_tone_in_the_band_of_the_shifted_tone(semitones):
    phase = 2 * np.pi * np.arange(5 * RATE) / RATE
    plain, warped = mels_of(np.sin(2000 * phase), warps=[{"semitones": semitones}])
    [shifted] = mels_of(np.sin(2000 * 2 ** (semitones / 12) * phase))
    assert warped.sum(0).argmax() == shifted.sum(0).argmax() != plain.sum(0).argmax()


@pytest.mark.parametrize("semitones", [-6, 6])
def test_a_warp_leaves_every_band_of_white_noise_as_loud_as_it_was(semitones):
    noise = np.random.default_rng(0).normal(size=5 * RATE)
    plain, warped = mels_of(noise, warps=[{"semitones": semitones}])
    assert warped.mean(0) == pytest.approx(plain.mean(0), rel=0.35)
