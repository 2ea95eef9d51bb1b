"""Changing the settings from the page."""
# ruff: noqa: E402

import stat
import tomllib
from pathlib import Path

import pytest

from tests.rigs import needs

needs.module("starlette")

from mclnn.stream.web.settings_file import edit_settings, set_threshold
from tests.rigs.page import Household
from tests.rigs.receivers import Hook

RULES = """
[rules]
ignore = ["Rain"]  # it is always raining

[[alerts]]
name = "night"  # for upstairs
notify = ["json://user:SECRET@127.0.0.1:{port}/hook"]
"""


def tuned(answer, label):
    assert answer.status == 200, answer.json
    return next(one for one in answer.json["labels"] if one["label"] == label)


def test_changes_reach_the_listener_and_the_file_which_keeps_its_comments():
    needs.module("apprise")
    with Hook() as hook, Household(RULES.format(port=hook.port)) as home:
        before, tuning = home.config.read_text(), home.ask("/api/tuning")
        assert b"SECRET" not in tuning.content and not tuned(tuning, "rain")["watched"]
        changes = [{"label": "rain", "watched": True}, {"label": "cat", "watched": False}]
        changes.append({"label": "dog", "threshold": 0.9})
        answer = home.ask("/api/tuning/labels", {"labels": changes})
        assert tuned(answer, "dog")["threshold"] == home.settings.labels["dog"].threshold == 0.9
        assert home.settings.rules.ignore == ["cat"]

        [night] = answer.json["alerts"]
        change = {"alert": night["id"], "labels": ["dog"], "hours": "10pm to 7am"}
        for wrong in ({"hours": "late"}, {"labels": []}, {"labels": ["/x"]}, {"command": ["x"]}):
            assert home.ask("/api/tuning/alert", change | wrong).status == 400
        [night] = home.ask("/api/tuning/alert", change).json["alerts"]
        assert (home.settings.alerts[0].labels, night["hours"]) == (["dog"], "10pm to 7am")
        assert "changed elsewhere" in home.ask("/api/tuning/alert", change).json["error"]
        lost = set(before.splitlines()) - set(home.config.read_text().splitlines())
        assert lost == {'ignore = ["Rain"]  # it is always raining'}
        assert 'ignore = ["cat"]  # it is always raining' in home.config.read_text()

        test = home.ask("/api/tuning/test", {"alert": night["id"]})
        assert [one["failure"] for one in test.json["outcomes"]] == [""] and len(hook.accepted) == 1
        hook.answer = lambda _: 403
        test = home.ask("/api/tuning/test", {"alert": night["id"]})
        assert test.json["outcomes"][0]["failure"] and b"SECRET" not in test.content


def test_a_change_that_a_flag_overrules_is_refused_and_leaves_the_file_as_it_was():
    with Household(watch=["dog"], threshold=0.5) as home:
        before = home.config.read_bytes()
        for change, flag in (({"watched": True}, "--watch"), ({"threshold": 0.9}, "--threshold")):
            answer = home.ask("/api/tuning/labels", {"labels": [{"label": "cat"} | change]})
            assert answer.status == 409 and flag in answer.json["error"]
        assert home.config.read_bytes() == before


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# mine\r\n[vote]\r\nseconds = 1.0\r\n",
        "labels = { cat = { threshold = 0.2 } } # mine",
        "# mine\nlabels.cat.threshold = 0.2\nvote.seconds = 1.0\n",
        "[labels.Dog] # mine\nthreshold = 0.2\n[vote]\n[labels.cat]\n",
        "[labels.cat] # mine\n[vote]\n[labels.rain]\n",
        "# mine\n" + (needs.ROOT / "config.toml").read_text(),
    ],
    ids=["windows", "inline", "dotted", "other case", "scattered", "shipped"],
)
def test_a_file_as_people_write_it_takes_a_change_and_can_be_put_back(text):
    real, link = Path("real.toml"), Path("link.toml")
    real.write_bytes(text.encode())
    real.chmod(0o640)
    link.symlink_to(real)
    revert = edit_settings(link, lambda tables: set_threshold(tables, "dog", 0.9))
    labels = tomllib.loads(real.read_text())["labels"]
    assert [labels[name] for name in labels if name.lower() == "dog"] == [{"threshold": 0.9}]
    assert "# mine" in real.read_text() and (b"\r\n" in real.read_bytes()) == ("\r\n" in text)
    assert link.is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o640
    revert()
    assert real.read_bytes() == text.encode()
