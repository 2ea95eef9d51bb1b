from collections import Counter
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

from mclnn.stream.controls import Controls
from mclnn.stream.history import edits
from mclnn.stream.history.reader import Filter
from mclnn.stream.messages import EventClip, now
from mclnn.stream.outputs.clip_store import ClipStore
from mclnn.stream.outputs.clips import ClipSaver
from tests.rigs import outputs, sounds
from tests.rigs.histories import clip_file, event, store

FOLDER = Path("clips")
AUDIO = sounds.hiss(0.1, 0.1)
NUMBERS = count()


def save(clips, label):
    name = f"20200501T000000Z_back_yard_{label}_mclnn-{next(NUMBERS):06x}.flac"
    return clips.save(AUDIO, sounds.RATE, name, replace=False)


def with_room_for(clips):
    size = save(ClipStore(Path("measured"), 1e6), "dog").stat().st_size
    made = ClipStore(FOLDER, (clips + 0.5) * size)
    made.set_labels(["dishes", "clock_alarm", "cat"], ["smoke_alarm", "siren"])
    return made


def left():
    return Counter(one.name.split("_yard_")[1].split("_mclnn")[0] for one in FOLDER.glob("*.flac"))


@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        ({"smoke_alarm": 4, "clock_alarm": 20}, {"smoke_alarm": 4, "clock_alarm": 2}),
        ({"cat": 2, "dishes": 20}, {"cat": 2, "dishes": 4}),
        ({"smoke_alarm": 2, "cat": 3, "siren": 20}, {"smoke_alarm": 2, "cat": 1, "siren": 3}),
    ],
)
def test_ordinary_labels_go_first_and_no_label_crowds_out_another(saved, expected):
    for label in Counter(saved).elements():
        save(with_room_for(6), label)  # each by a listener that has just started
    assert left() == expected


def test_two_listeners_stay_within_one_quota(monkeypatch):
    monkeypatch.setattr("mclnn.stream.outputs.clip_store.MAX_SCANNING_SHARE", 1)
    first, second = with_room_for(5), with_room_for(5)
    saved = [save(clips, "dishes") for _ in range(10) for clips in (first, second)]
    assert sorted(FOLDER.iterdir()) == [one.relative_to(Path.cwd()) for one in saved[-5:]]


def test_the_quota_leaves_a_kept_clip_until_it_is_no_longer_kept(monkeypatch):
    monkeypatch.setattr("mclnn.stream.outputs.clip_store.MAX_SCANNING_SHARE", 1)
    clips = with_room_for(2)
    first = save(clips, "dishes")
    history = store(Path("h.db"), [event("dishes", now(), clip=str(first))])
    for kept in (True, False):
        edits.keep(history, Filter(), kept)
        for _ in range(4):
            save(clips, "dishes")
        assert (first.exists(), left().total()) == (kept, 2 + kept)


@pytest.mark.parametrize(("folder_mode", "file_mode"), [(0o755, 0o600), (0o2750, 0o640)])
def test_old_and_new_clips_are_the_owner_s_unless_their_folder_is_shared(folder_mode, file_mode):
    old, other = Path(clip_file(FOLDER)), FOLDER / "notes.txt"
    other.touch()
    old.chmod(0o644), other.chmod(0o644), FOLDER.chmod(folder_mode)
    new = save(with_room_for(5), "dog")
    assert [one.stat().st_mode & 0o777 for one in (old, new, other)] == [file_mode] * 2 + [0o644]


def hear(source, messages, live=False):
    """The ends that a clip saver passes on."""
    setup = outputs.setup({source: ["dog"]}, live, clips={"folder": str(FOLDER)})
    with outputs.running(ClipSaver(setup.settings.clips, Controls()), setup) as saver:
        return saver.attach(messages) + saver.flush(10)


def test_a_recording_s_clip_is_named_by_its_place_and_written_once_wherever_the_file_is():
    written = []
    for source in ("/media/card/walk.wav", "copy/walk.flac"):
        _, end = event("dog", None, source=source, time=3725.5)
        [saved] = hear(source, [EventClip(end, AUDIO, sounds.RATE)])
        written.append((Path(saved.clip).name, Path(saved.clip).stat().st_ino))
    assert written[0] == written[1]
    assert written[0][0].startswith("01h02m05s_walk_dog_mclnn-")


@pytest.mark.parametrize("live", [False, True])
def test_clips_that_are_withheld_for_speech_are_told(live):
    _, end = event("dog", now())
    withheld = replace(end, no_clip="speech")
    with outputs.warnings_logged() as warnings:
        hear("yard", [withheld, EventClip(end, AUDIO, sounds.RATE), withheld], live)
    assert len(warnings) == 1 + live
    assert warnings[-1].startswith("2 of 3 clips were withheld")
