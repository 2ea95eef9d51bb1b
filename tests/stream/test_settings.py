import re
import tomllib
from pathlib import Path

import onnx
import pytest

from mclnn.export.graph import proto_of
from mclnn.model.common.errors import UsageError
from mclnn.model.common.text import printable
from mclnn.stream.settings import Settings, load_settings
from mclnn.stream.stages.rules import rules_for
from mclnn.stream.urls import split_url
from tests.rigs import needs, sounds
from tests.rigs.commands import listen, refused, started

CONFIG = (needs.ROOT / "config.toml").read_text()


def settings_from(text):
    Path("my.toml").write_text(text)
    return load_settings(Path("my.toml"), {})


def test_config_toml_holds_every_default():
    assert tomllib.loads(CONFIG) == Settings().model_dump(
        exclude_none=True, exclude={"labels", "sources", "alerts"}
    )


def test_the_examples_in_config_toml_are_valid(model):
    settings = settings_from(re.sub(r"(?m)^# (?=\[|[\w.]+ = )", "", CONFIG))
    assert len(settings.sources) == 3
    assert rules_for(settings, settings.sources[0], model.description)["dog"].hold_seconds == 30


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[rules]\nhold_secs = 1", "unknown key 'rules.hold_secs'; did you mean 'hold_seconds'?"),
        ("[Rules]", "did you mean 'rules'?"),
        ("[labels.dog]\ntreshold = 1", "did you mean 'threshold'?"),
        ("[[sources]]\nimput = 'a'", "did you mean 'input'?"),
        ("provider = 'CUDA'", "provider cannot be 'CUDA'; did you mean 'cuda'?"),
        ("[vote]\nmethod = 'majorty'", "did you mean 'majority'?"),
        ("[rules]\nthreshold = 60", "rules.threshold cannot be 60"),
        ("[rules]\nthreshold = true", "rules.threshold cannot be True"),
        ("[rules]\nhold_seconds = nan", "rules.hold_seconds cannot be nan"),
        ("[[sources]]\nname = 'a'", "either 'input' or 'device'"),
        ("[rules", "not valid TOML"),
        ("version = 2", "newer mclnn"),
    ],
)
def test_a_mistake_is_named_with_the_nearest_right_word(text, message):
    with pytest.raises(UsageError, match=re.escape(message)):
        settings_from(text)


def test_a_file_saved_by_notepad_is_read():
    assert settings_from("\ufeff[rules]\r\nhold_seconds = 7\r\n").rules.hold_seconds == 7


def test_the_more_particular_rule_wins(model):
    settings = settings_from("""
        rules = { hold_seconds = 1, threshold = 0.1, ignore = ["Crying baby"] }
        labels = { dog = { threshold = 0.3 }, cat = { threshold = 0.3, min_level_db = -30 } }
        sources = [{ input = "a", threshold = 0.2, labels.cat.threshold = 0.4 }]
    """)
    rules = rules_for(settings, settings.sources[0], model.description)
    assert [rules[label].threshold for label in ("cow", "dog", "cat")] == [0.2, 0.3, 0.4]
    assert (rules["cat"].min_level_db, rules["cat"].hold_seconds) == (-30, 1)
    assert [label for label, rule in rules.items() if not rule.watched] == ["crying_baby"]


def test_flags_win_over_the_named_file_which_wins_over_the_local_one():
    sounds.save(Path("a.wav"), sounds.sound("siren"))
    Path("config.toml").write_text("rules.ignore = ['siren']\nsources = [{ input = 'a.wav' }]")
    Path("other.toml").write_text("model = 'missing.onnx'")
    assert [line["type"] for line in listen()] == ["summary"]
    assert "missing.onnx" in refused("listen", "a.wav", "--config", "other.toml")
    assert started(listen("a.wav", "--config", "other.toml", "--model", "default")) == ["siren"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.wav", "./a.wav"], "given twice"),
        (["a.wav", "--provider", "gpu"], "provider cannot be 'gpu'"),
        (["a.wav", "--duration", "-1"], "positive number"),
        (["a.wav", "--jsno"], "unrecognized arguments"),
        (["a.wav", "--config", "typo.toml"], "did you mean 'dog'?"),
        (["a.wav", "--config", "gone.toml"], "cannot read gone.toml"),
        (["-", "--raw", "s16:1"], "ENCODING:RATE:CHANNELS"),
        (["-", "--raw", "s16le:16000:999"], "limit of 1 to 64"),
        (["a.wav", "--webhook", "127.0.0.1/hook"], "not a URL"),
        (["."], "is a folder"),
        ([f"rtsp://127.0.0.1:1/{n}" for n in range(513)], "limit of 512"),
    ],
)
def test_wrong_usage_is_one_line_and_status_2(arguments, message):
    sounds.save(Path("a.wav"), sounds.hiss(1))
    Path("typo.toml").write_text("rules.watch = ['dgo']")
    assert message in refused("listen", *arguments)


@pytest.mark.parametrize("content", [b"", b"not a model", None])
def test_a_file_that_is_no_model_is_refused(model, content):
    Path("bad.onnx").write_bytes(model.content[:100_000] if content is None else content)
    assert "not a model" in refused("listen", "--demo", "--model", "bad.onnx", status=1)


def test_a_model_cannot_pull_in_another_file(model):
    onnx.save(proto_of(model), "split.onnx", save_as_external_data=True, location="weights")
    assert "not a model" in refused("listen", "--demo", "--model", "split.onnx", status=1)


def test_a_model_from_a_newer_release_is_refused(model):
    Path("new.onnx").write_bytes(model.content.replace(b'{"version":1', b'{"version":9'))
    assert "newer mclnn" in refused("listen", "--demo", "--model", "new.onnx", status=1)


@pytest.mark.parametrize("password", ["sec#ret", "sec@ret", "sec/ret", "12#secret", "sec ret?"])
def test_a_bare_special_character_in_a_password_is_explained_and_not_shown(password):
    with pytest.raises(UsageError, match="percent-encode") as caught:
        split_url(f"rtsp://ann:{password}@127.0.0.1:1/yard")
    assert "rtsp://127.0.0.1:1/yard" in str(caught.value)
    assert "sec" not in str(caught.value)


def test_a_password_in_a_query_is_not_shown():
    shown = printable("http://127.0.0.1/flv?user=ann&password=secret&channel=1")
    assert shown == "http://127.0.0.1/flv?user=ann&password=***&channel=1"
