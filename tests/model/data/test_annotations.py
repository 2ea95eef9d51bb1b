from pathlib import Path

import numpy as np
import pytest
import soundfile

from mclnn.model.common.errors import UsageError
from mclnn.model.data.annotations import Annotation
from mclnn.model.data.cutting import cut_out
from mclnn.model.data.datasets import read_data, read_dataset
from mclnn.model.data.names import read_map
from mclnn.model.data.selection import collection_clips
from mclnn.model.presets.preset import Collection
from tests.rigs import sounds

SOUNDS = [Annotation(1.5, 2.25, "Café door"), Annotation(6, 8, "dog")]
AUDACITY = "1.500000\t2.250000\tCafé door\n6.000000\t8.000000\tdog\n"
DCASE = (
    "filename\tonset\toffset\tevent_label\nhall.wav\t1.5\t2.25\tCafé door\nhall.wav\t6\t8\tdog\n"
)
RAVEN = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tAnnotation\n"
    + "".join(
        f"{n}\t{view} 1\t1\t{one.start}\t{one.end}\t100.0\t{one.label}\n"
        for n, one in enumerate(SOUNDS, 1)
        for view in ("Waveform", "Spectrogram")
    )
)


@pytest.fixture(autouse=True)
def hall(away_from_the_checkout):
    sounds.save(Path("data/hall.wav"), sounds.hiss(12))


def write(name, text):
    path = Path("data", name)
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8", newline="")
    return path


def annotations(data="data"):
    return {one.path.name: one.annotations for one in read_data(Path(data))[1]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hall.txt", AUDACITY),
        ("HALL.TXT", "\ufeff" + AUDACITY.replace("\n", "\r\n\r\n").replace(".", ",")),
        ("hall.wav.txt", AUDACITY.replace("\n", "\n\\\t100.0\t3000.0\n")),
        ("hall_labels.txt", "The hall\nStart End Label\n1.5 2.25 Café door\n0:06 0:00:08.0 dog"),
        ("hall.csv", 'Label;Start (s);End (s)\n"dog";6;8\n;;\nCafé door;1,5;2,25'),
        ("labels/hall.txt", AUDACITY),
        ("truth.tsv", DCASE),
        ("truth.csv", "My sounds\n" + DCASE.replace("\t", ",").replace("hall.wav", "a\\Hall.WAV")),
        ("hall.ann", DCASE.partition("\n")[2]),
        ("hall.Table.1.selections.txt", RAVEN),
        (
            "night.selections.txt",
            "Begin Time (s)\tEnd Time (s)\tBegin Path\tFile Offset (s)\tSpecies\n"
            "61.5\t62.25\tC:\\sounds\\hall.wav\t1.5\tCafé door\n"
            "66\t68\tC:\\sounds\\hall.wav\t6\tdog",
        ),
    ],
)
def test_annotations_as_people_save_them_give_the_same_sounds(name, text):
    file = write(name, text)
    write("README.txt", "Recorded in 2024, 3 nights.")
    assert annotations() == {"hall.wav": SOUNDS}
    if file.parent.name == "data":
        assert annotations(file) == {"hall.wav": SOUNDS}


def test_a_dcase_table_finds_its_audio_beside_its_own_folder_and_may_list_a_file_with_no_sound():
    Path("data").rename("audio")
    sounds.save(Path("audio/more/quiet.wav"), sounds.hiss(1))
    Path("metadata").mkdir()
    Path("metadata/test.tsv").write_text(f"{DCASE}quiet.wav\t\t\t\n", encoding="utf-8")
    for data in ("metadata/test.tsv", "."):
        assert annotations(data) == {"hall.wav": SOUNDS, "quiet.wav": []}
        assert {clip.fold for clip in read_dataset(Path(data))} == {"test"}


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("hall.txt", AUDACITY + "9\t13\tdog", r"hall\.txt, line 3: .* ends at 12\.0 s"),
        ("hall.txt", "\n3\t2\tdog", "line 2: it ends at 2 s, before it starts at 3 s"),
        ("hall.txt", AUDACITY + "9\tten\tdog", "line 3: expected a start"),
        ("hall.txt", "-1\t2\tdog\n" + AUDACITY, "line 1: expected a start"),
        ("hall.txt", "n/a\t2\tdog\n" + AUDACITY, "line 1: expected a start"),
        ("hall.txt", AUDACITY + "9\t10\t", "line 3: the label is empty"),
        ("hall.txt", AUDACITY + "1,234\t1,235\tdog", "line 3: the start '1,234' is not a time"),
        ("a.tsv", DCASE + "hall.wav\tnan\t3\tdog", "line 4: the start 'nan'"),
        ("hall.txt", RAVEN.replace("Annotation", "x"), "no column of labels"),
    ],
)
def test_a_wrong_annotation_is_refused_with_its_line(name, text, cause):
    write(name, text)
    with pytest.raises(UsageError, match=cause):
        annotations()


def test_two_files_for_one_recording_are_not_mixed():
    write("hall.txt", AUDACITY)
    write("guesses.tsv", DCASE)
    with pytest.raises(UsageError, match="both annotate"):
        annotations()


def test_a_recording_with_no_annotations_is_left_out_and_an_empty_track_is_background():
    sounds.save(Path("data/yard.wav"), sounds.hiss(1))
    write("hall.txt", "")
    assert annotations() == {"hall.wav": []}


def test_notes_and_a_stray_track_leave_folders_of_clips_as_they_are():
    for name in "abc":
        sounds.save(Path(f"clips/dog/{name}.wav"), sounds.hiss(1))
        Path(f"clips/dog/{name}.txt").write_text("0\t1\tcat" if name == "a" else "CC BY 4.0")
    assert [clip.label for clip in read_dataset(Path("clips"))] == ["dog"] * 3


def test_a_recording_is_cut_into_its_sounds_and_the_background_between_them():
    write("hall.txt", AUDACITY)
    write("names.csv", "DOG;bark\n")
    clips = collection_clips(Path("data"), Collection(rename=read_map(["data/names.csv"])))
    assert [(clip.label, clip.interval) for clip in clips] == [
        ("background", (0, 0.5)),
        ("Café door", (1.5, 2.25)),
        ("background", (3.25, 5)),
        ("bark", (6, 8)),
        ("background", (9, 12)),
    ]
    whole = soundfile.read("data/hall.wav")[0]
    for clip, cut in cut_out(clips, Path("cache"), sounds.RATE).items():
        first, last = (round(time * sounds.RATE) for time in clip.interval)
        assert np.ptp(soundfile.read(cut.path)[0] - whole[first:last]) < 1e-6  # but for an offset
