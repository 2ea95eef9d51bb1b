import re
import tomllib
from pathlib import Path

import onnx
import pytest

from mclnn.export.graph import proto_of
from mclnn.model.common.errors import UsageError
from mclnn.model.common.text import printable
from mclnn.stream.command.arguments import parse_arguments, settings_in
from mclnn.stream.command.loading import Loader
from mclnn.stream.settings import Settings, SourceSettings, load_settings
from mclnn.stream.stages.rules import rules_for
from mclnn.stream.urls import split_url
from tests.rigs import needs, sounds
from tests.rigs.commands import listen, refused_here, run_here, started

CONFIG = (needs.ROOT / "config.toml").read_text()


def settings_from(text):
    Path("my.toml").write_text(text)
    return load_settings(Path("my.toml"), {})


def test_config_toml_holds_every_default():
    assert tomllib.loads(CONFIG) == Settings().model_dump(
        exclude_none=True, exclude={"labels", "sources", "alerts", "pauses"}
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


def test_a_flag_wins_over_the_rule_of_every_source_and_label(model):
    settings_from("""
        rules.ignore = ["dog"]
        labels.dog = { threshold = 0.3, hold_seconds = 9 }
        sources = [{ input = "a", watch = ["cat"], threshold = 0.2, labels.dog.threshold = 0.4 }]
    """)
    flags = settings_in(parse_arguments(["--watch", "dog, Siren", "--threshold", "0.7"]))
    settings = load_settings(Path("my.toml"), flags)
    rules = rules_for(settings, settings.sources[0], model.description)
    assert {label for label, rule in rules.items() if rule.watched} == {"dog", "siren"}
    assert (rules["dog"].threshold, rules["dog"].hold_seconds) == (0.7, 9)


def test_each_step_of_sensitivity_lowers_the_thresholds(model):
    source = SourceSettings(input="a")
    steps = [rules_for(Settings(), source, model.description, step)["dog"] for step in (-4, 0, 4)]
    assert 1 > steps[0].threshold > steps[1].threshold > steps[2].threshold > 0


def test_the_list_of_labels_marks_alerts_and_ignored_ones(capfd):
    output = run_here(capfd, "--list-labels", "--ignore", "cow", "--threshold", "0.5").out
    lines = [line.split() for line in output.splitlines()]
    assert ["siren", "0.50", "alert"] in lines
    assert ["cow", "0.50", "ignored"] in lines
    assert ["rain", "0.50"] in lines


def test_commands_run_only_from_a_file_that_was_named(caplog):
    Path("config.toml").write_text("""
        alerts = [{ command = ["a"] }, { command = ["b"], notify = ["ntfy://127.0.0.1:1/b"] }]
    """)
    named = Loader(parse_arguments(["--config", "config.toml"])).settings()
    assert [alert.command for alert in named.alerts] == [["a"], ["b"]]
    loader = Loader(parse_arguments(["--notify", "ntfy://127.0.0.1:1/c"]))
    assert loader.settings() == loader.settings()
    assert [(alert.command, alert.notify[0][-1]) for alert in loader.settings().alerts] == [
        ([], "b"),
        ([], "c"),
    ]
    assert len(caplog.messages) == 1
    assert "--config config.toml" in caplog.text


def test_flags_win_over_the_named_file_which_wins_over_the_local_one(capfd):
    sounds.save(Path("a.wav"), sounds.sound("siren"))
    Path("config.toml").write_text("rules.ignore = ['siren']\nsources = [{ input = 'a.wav' }]")
    Path("other.toml").write_text("model = 'missing.onnx'")
    assert [line["type"] for line in listen()] == ["summary"]
    assert "missing.onnx" in refused_here(capfd, "a.wav", "--config", "other.toml")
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
        (["a.wav", "--watch", "dog,sirne"], "did you mean 'siren'?"),
        (["a.wav", "--threshold", "60"], "at most 1"),
        (["a.wav", "--channel", "0"], "above 0"),
        (["a.wav", "--config", "/dev/zero"], "/dev/zero"),
        ([f"rtsp://127.0.0.1:1/{n}" for n in range(1025)], "limit of 1024"),
    ],
)
def test_wrong_usage_is_one_line_and_status_2(arguments, message, capfd):
    sounds.save(Path("a.wav"), sounds.hiss(1))
    Path("typo.toml").write_text("rules.watch = ['dgo']")
    assert message in refused_here(capfd, *arguments)


@pytest.mark.parametrize("content", [b"", b"not a model", None])
def test_a_file_that_is_no_model_is_refused(model, content, capfd):
    Path("bad.onnx").write_bytes(model.content[:100_000] if content is None else content)
    assert "not a model" in refused_here(capfd, "--demo", "--model", "bad.onnx", status=1)


def test_a_model_cannot_pull_in_another_file(model, capfd):
    onnx.save(proto_of(model), "split.onnx", save_as_external_data=True, location="weights")
    assert "not a model" in refused_here(capfd, "--demo", "--model", "split.onnx", status=1)


def test_a_model_from_a_newer_release_is_refused(model, capfd):
    Path("new.onnx").write_bytes(re.sub(rb'\{"version":\d', b'{"version":9', model.content))
    assert "newer mclnn" in refused_here(capfd, "--demo", "--model", "new.onnx", status=1)


@pytest.mark.parametrize("password", ["sec#ret", "sec@ret", "sec/ret", "12#secret", "sec ret?"])
def test_a_bare_special_character_in_a_password_is_explained_and_not_shown(password):
    with pytest.raises(UsageError, match="percent-encode") as caught:
        split_url(f"rtsp://ann:{password}@127.0.0.1:1/yard")
    assert "rtsp://127.0.0.1:1/yard" in str(caught.value)
    assert "sec" not in str(caught.value)


def test_a_password_in_a_query_is_not_shown():
    shown = printable("http://127.0.0.1/flv?user=ann&password=secret&channel=1")
    assert shown == "http://127.0.0.1/flv?user=ann&password=***&channel=1"
