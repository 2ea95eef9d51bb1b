from pathlib import Path

import pytest

from mclnn.model.datasets import Clip, read_dataset
from mclnn.model.errors import UsageError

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
