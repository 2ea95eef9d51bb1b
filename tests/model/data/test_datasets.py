from pathlib import Path

import pytest

from mclnn.model.common.errors import UsageError
from mclnn.model.data.datasets import Clip, read_dataset
from mclnn.model.data.selection import select_clips
from mclnn.model.presets.preset import Collection

TABLE = "filename,fold,category\na.wav,1,dog\nb.wav,5,cat\n"


def read(table):
    Path("meta").mkdir()
    Path("meta/esc50.csv").write_text(table)
    return read_dataset(Path())


@pytest.mark.parametrize(
    "table",
    [
        TABLE,
        "\ufeff" + TABLE.replace(",", ";").replace("\n", "\r\n;;\r\n"),
        "My clips\n\n" + TABLE.replace(",", "\t").replace("fold", " Fold "),
    ],
)
def test_a_table_saved_again_by_a_spreadsheet_gives_the_same_clips(table):
    expected = [Clip(Path("audio/a.wav"), "dog", "1"), Clip(Path("audio/b.wav"), "cat", "5")]
    assert read(table) == expected


@pytest.mark.parametrize(
    ("old", "new", "cause"), [(",5,", ",,", "line 3: 'fold' is empty"), ("fold", "x", "no header")]
)
def test_a_table_with_a_hole_is_refused(old, new, cause):
    with pytest.raises(UsageError, match=cause):
        read(TABLE.replace(old, new))


OWN = "file,label\nclips/a.wav,Café door\nclips/b.wav,dog\nc.wav,dog\n"


@pytest.mark.parametrize(
    "table",
    [
        OWN,
        OWN.replace("/", "\\").replace("c.wav,dog", "c.wav,dog\nc.wav , Dog"),
        "sep=;\nNotes;File name;Class\n"
        + "".join(f";{row}\n" for row in OWN.replace(",", ";").splitlines()[1:]),
    ],
)
def test_a_users_own_table_is_found_in_its_folder(table):
    Path("data").mkdir()
    Path("data/My clips.CSV").write_text(table)
    Path("data/shopping.csv").write_text("eggs,milk")
    files = {"clips/a.wav": "Café door", "clips/b.wav": "dog", "c.wav": "dog"}
    expected = [Clip(Path("data", file), label) for file, label in files.items()]
    assert read_dataset(Path("data")) == read_dataset(Path("data/My clips.CSV")) == expected


def test_a_file_listed_with_two_labels_is_refused():
    Path("clips.csv").write_text(OWN + "c.wav,cat")
    with pytest.raises(UsageError, match=r"line 5: c\.wav is listed before"):
        read_dataset(Path("clips.csv"))


def with_folds(*folds):
    rows = "".join(f"{number}.wav,dog,{fold}\n" for number, fold in enumerate(folds))
    Path("clips.csv").write_text(f"file,label,fold\n{rows}")
    return Path("clips.csv")


@pytest.mark.parametrize(
    ("folds", "cause"),
    [
        ("train train Tset test", "line 4: the fold 'Tset' is not known; did you mean 'test'"),
        ("trian trian trian trian test", "line 2: .* did you mean 'train'"),
        ("train train test x", "line 5: the fold 'x' has only 1"),
        ("train train test 1", "line 5: the fold '1' has only 1"),
        ("1 1 l 2 2", "line 4: the fold 'l' has only 1"),
        ("1 1 1 1 2 2 22 2 2", "line 8: the fold '22' has only 1"),
    ],
)
def test_a_mistyped_fold_is_refused_with_its_line(folds, cause):
    with pytest.raises(UsageError, match=cause):
        read_dataset(with_folds(*folds.split()))


@pytest.mark.parametrize(
    ("folds", "valid"),
    [("1 1 2 2 test", "2"), ("east east west west", "west"), ("train train dev dev dev", "dev")],
)
def test_folds_of_any_name_are_taken_and_train_never_validates(folds, valid):
    chosen = select_clips(with_folds(*folds.split()), Collection())
    assert {clip.fold for clip, validates in chosen if validates} == {valid}


def test_a_mistyped_folder_of_a_split_is_not_taken_for_a_label():
    for name in ("train/dog/1.wav", "rain/2.wav", "tset/dog/3.wav"):
        Path(name).parent.mkdir(parents=True)
        Path(name).touch()
    with pytest.raises(UsageError, match="tset is not a known split; did you mean 'test'"):
        read_dataset(Path())
