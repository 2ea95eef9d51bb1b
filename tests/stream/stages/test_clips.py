import os
import resource
import signal
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile

from mclnn.model.audio.decoder import read_audio
from mclnn.model.common.roles import Roles
from mclnn.stream.messages import Event, EventClip
from mclnn.stream.settings import Settings, SourceSettings
from mclnn.stream.stages.pipeline import Pipeline
from mclnn.stream.stages.source_stages import Extras
from tests.rigs import needs, sounds
from tests.rigs.commands import Listening, listen, matching, started, until

SIREN = sounds.sound("siren", before=5, after=6)


def clips_of(lines):
    return [line.get("clip") for line in matching(lines, type="end")]


def test_a_clip_is_the_audio_from_before_the_onset_to_after_the_end():
    audio = sounds.sound("siren", before=30, after=6, repeats=8)
    start, end, _ = listen(sounds.save(Path("a.wav"), audio), "--clips", "clips")
    clip, rate = soundfile.read(end["clip"])
    expected = audio[round((start["time"] - 2) * rate) : round((end["time"] + 1) * rate)]
    np.testing.assert_allclose(clip, expected, atol=1e-3)
    assert list(Path("clips").absolute().iterdir()) == [Path(end["clip"])]


def test_of_an_event_past_the_limit_the_beginning_is_kept():
    Path("config.toml").write_text("clips = { folder = 'clips', max_seconds = 10 }")
    [clip] = clips_of(listen(sounds.save(Path("a.wav"), sounds.sound("siren", 5, 5, repeats=15))))
    assert soundfile.info(clip).duration == pytest.approx(12, abs=0.01)


@pytest.mark.parametrize("ending", ["stopped", "lost"])
def test_a_clip_is_whole_when_its_sound_is_cut_short(ending):
    with Listening("-", *sounds.RAW, "--clips", "clips") as listener:
        listener.write(sounds.pcm(sounds.sound("siren", before=1, after=0)))
        listener.expect(type="start")
        if ending == "lost":
            listener.expect(state="lost")
        listener.stop(signal.SIGTERM)
    [clip] = clips_of(listener.lines)
    assert soundfile.info(clip).duration == listener.lines[-1]["seconds"]


def test_the_quota_removes_our_oldest_clips_and_nothing_else():
    Path("config.toml").write_text("clips = { folder = 'clips', quota_mb = 0.4 }")
    theirs = sounds.save(Path("clips/20200101T000000Z_yard_dog.flac"), sounds.hiss(60, 0.1))
    stale, fresh = Path("clips/.a.mclnn-part"), Path("clips/.b.mclnn-part")
    stale.touch(), fresh.touch(), os.utime(stale, (0, 0))
    [earlier] = clips_of(listen(sounds.save(Path("a.wav"), SIREN)))
    later = clips_of(listen(sounds.save(Path("a.wav"), np.tile(SIREN, 5))))
    kept = [clip for clip in [earlier, *later] if Path(clip).exists()]
    assert 0 < len(kept) < 5
    assert kept == later[-len(kept) :]
    assert sum(Path(clip).stat().st_size for clip in kept) <= 400_000
    assert (theirs.exists(), fresh.exists(), stale.exists()) == (True, True, False)


def test_no_clip_is_kept_in_which_speech_was_heard_even_if_speech_is_ignored():
    speech = read_audio(needs.shared("data/background/speech/test/1081-125237-0000.ogg"), 16_000)
    audio = np.concatenate([speech[:64_000], sounds.sound("siren", 0.5, 10), SIREN])
    sounds.save(Path("a.wav"), audio)
    Path("config.toml").write_text("rules.watch = ['siren']\nclips.folder = 'clips'")
    first, second = clips_of(listen("a.wav"))
    assert (first, list(Path("clips").absolute().iterdir())) == (None, [Path(second)])
    Path("config.toml").write_text("rules.watch = ['siren']\nclips.keep_speech = true")
    assert all(clips_of(listen("a.wav", "--clips", "all")))


def test_on_a_full_disk_listening_goes_on_with_one_warning_and_no_half_clip():
    def leave_little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    with Listening("-", *sounds.RAW, "--clips", "clips", preexec_fn=leave_little_room) as listener:
        listener.write(sounds.pcm(np.tile(SIREN, 3)))
        listener.expect(3, type="end")
        assert len(until(lambda: listener.errors)) == 1
        listener.stop()
    assert clips_of(listener.lines) == [None] * 3
    assert len(matching(listener.lines, no_clip="disk")) == 3
    assert list(Path("clips").iterdir()) == []


def test_a_name_cannot_lead_a_clip_out_of_its_folder():
    sounds.save(Path("a.wav"), SIREN)
    name = "../../é/" + "ü" * 300
    Path("config.toml").write_text(f"sources = [{{ input = 'a.wav', name = '{name}' }}]")
    lines = listen("--clips", "clips")
    assert started(lines, source=name) == ["siren"]
    assert Path(clips_of(lines)[0]).parent == Path("clips").absolute()


def cut(model, samples, block_seconds, **clips):
    """The messages of a source whose clips are cut but not saved."""
    settings = Settings(provider="cpu", clips=clips, rules={"watch": ["siren", "door_wood_knock"]})
    pipeline = Pipeline(model, settings, 1, extras=Extras(clips=True))
    source, messages = pipeline.join("a", SourceSettings(input="a")), []
    size = round(block_seconds * sounds.RATE)
    for first in range(0, len(samples), size):
        pipeline.push(source, samples[first : first + size, None], sounds.RATE)
        messages += [(source.seconds, one) for one in pipeline.step()]
    messages += [(source.seconds, one) for one in pipeline.leave(source)]
    return [(at, one) for at, one in messages if isinstance(one, Event | EventClip)]


@pytest.mark.parametrize("block_seconds", [0.1, 60])
def test_a_long_after_seconds_gives_whole_clips_and_holds_up_no_start(model, block_seconds):
    knock, siren = sounds.sound("door_wood_knock", 3, 5), sounds.sound("siren", 0, 12)
    messages = cut(model, np.concatenate([knock, siren]), block_seconds, after_seconds=10)
    assert [type(one) for _, one in messages] == [Event, Event, EventClip, EventClip]
    for at, start in messages[:2]:
        assert at - start.decided < block_seconds
    for _, clip in messages[2:]:
        assert len(clip.samples) / clip.rate == pytest.approx(2 + clip.end.duration + 10)


def test_a_label_that_starts_again_first_ends_with_a_part_that_the_whole_clip_replaces(model):
    audio = np.concatenate([sounds.sound("siren", 3, 7), sounds.sound("siren", 0, 1)])
    first, part, second, whole, last = (one for _, one in cut(model, audio, 0.1, after_seconds=10))
    assert [one.end.id for one in (part, whole, last)] == [first.id, first.id, second.id]
    assert (part.again, whole.again) == (False, True)
    assert len(part.samples) < len(whole.samples)
    assert len(whole.samples) / whole.rate == pytest.approx(2 + whole.end.duration + 10, abs=2.5)


def test_the_model_file_says_which_labels_keep_a_clip_from_being_cut(model):
    description = model.description.model_copy(update={"roles": Roles(private=["siren"])})
    _, (_, end) = cut(replace(model, description=description), SIREN, 60)
    assert (end.type, end.no_clip) == ("end", "speech")
