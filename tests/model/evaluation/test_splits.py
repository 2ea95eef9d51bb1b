from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest

from mclnn.model.common.errors import UsageError
from mclnn.model.data.datasets import Clip
from mclnn.model.evaluation.splits import splits_of, with_listed_parts
from tests.rigs import needs

needs.module("sklearn")

CLIPS = [
    Clip(Path(f"data/{label}/{take}.wav"), label, recording=f"{label}{take // 2}")
    for label in ("cat", "dog")
    for take in range(20)
]


def in_folds(*folds):
    return [replace(clip, fold=folds[row % len(folds)]) for row, clip in enumerate(CLIPS)]


def test_each_of_a_sets_own_folds_is_tested_while_the_next_validates():
    found = [
        [sorted({clip.fold for clip in part}) for part in (split.train, split.valid, split.test)]
        for split in splits_of(in_folds("1", "2", "10"), None, 1, 0)
    ]
    assert found == [[["10"], ["2"], ["1"]], [["1"], ["10"], ["2"]], [["2"], ["1"], ["10"]]]


def test_stratified_folds_keep_a_recording_together_and_differ_between_repeats():
    splits = splits_of(CLIPS, 5, 2, 0)
    assert Counter(clip for split in splits for clip in split.test) == dict.fromkeys(CLIPS, 2)
    assert [split.test for split in splits[:5]] != [split.test for split in splits[5:]]
    assert splits == splits_of(CLIPS, 5, 2, 0)
    for split in splits:
        parts = [{one.recording for one in part} for part in (split.train, split.valid, split.test)]
        assert sum(map(len, parts)) == len(set.union(*parts)) == 20
        assert Counter(clip.label for clip in split.test) == {"cat": 4, "dog": 4}


def test_a_fixed_split_with_no_validation_clips_takes_them_from_training():
    [split] = splits_of(in_folds("train", "test"), None, 1, 0)
    assert {clip.fold for clip in split.train} == {clip.fold for clip in split.valid} == {"train"}
    assert len({*split.train, *split.valid}) == len(split.train + split.valid) == len(split.test)


def test_a_label_too_rare_for_the_folds_is_named():
    with pytest.raises(UsageError, match="'cat' has 2 recordings, too few for 5 folds"):
        splits_of(CLIPS[16:], 5, 1, 0)


def listed(*texts):
    lists = [Path(f"{number}.txt") for number in range(3)]
    for path, text in zip(lists, texts, strict=True):
        path.write_text(text)
    return with_listed_parts(CLIPS, lists)


def test_three_lists_give_a_fixed_split_whatever_their_suffixes():
    clips = listed("cat/0.au\r\n\r\ndog\\0.au", "cat/1", "data/dog/1.wav\n")
    [split] = splits_of(clips, None, 1, 0)
    assert [clip.path for clip in split.train] == [CLIPS[0].path, CLIPS[20].path]
    assert [clip.path for clip in split.valid + split.test] == [CLIPS[1].path, CLIPS[21].path]


@pytest.mark.parametrize(("line", "cause"), [("2.wav", "names 2"), ("cat/0.wav", "earlier list")])
def test_a_doubtful_line_in_a_list_is_refused(line, cause):
    with pytest.raises(UsageError, match=cause):
        listed("cat/0.wav", "cat/1.wav", line)
