"""What a model file says about its labels."""

from pathlib import Path

from mclnn.export.graph import model_from, proto_of
from mclnn.export.modelfile import load_model
from mclnn.model.common.roles import Roles

VERSION_1 = str(Path(__file__).parent.parent / "released" / "model.onnx")


def described(**changes):
    """The description of a version 1 file, with other labels."""
    return load_model(VERSION_1).description.model_copy(update=changes)


def test_an_older_file_gets_the_facts_of_the_built_in_labels():
    description = described(labels=["door_wood_knock", "smoke_alarm", "rain"])
    assert description.version == 1
    assert description.alert_labels == ["door_wood_knock", "smoke_alarm"]
    assert description.about("door_wood_knock").name == "Knocking"
    smoke = description.about("smoke_alarm")
    assert (smoke.name, smoke.severity, smoke.cooldown_seconds) == ("Smoke alarm", "critical", 0)


def test_a_label_that_the_file_does_not_have_is_answered_too():
    about = described(labels=["rain"]).about
    assert (about("unknown_sound").name, about("unknown_sound").alert) == ("Unknown sound", False)
    assert (about("co_alarm").name, about("co_alarm").alert) == ("CO alarm", True)
    assert about("iPhone_ring").name == "iPhone ring"


def test_a_taught_sound_is_an_alert_and_a_taught_co_alarm_is_critical():
    description = described(labels=["washer", "co_alarm"], added=["washer", "co_alarm"])
    assert description.alert_labels == ["washer", "co_alarm"]
    assert description.about("washer").cooldown_seconds < description.about("dog").cooldown_seconds
    assert description.about("co_alarm").severity == "critical"


def test_naming_smoke_alarm_takes_in_co_alarm_where_the_model_has_it():
    both = described(labels=["smoke_alarm", "co_alarm", "dog"])
    assert both.with_included(["smoke_alarm", "dog"]) == ["smoke_alarm", "co_alarm", "dog"]
    assert both.with_included(["co_alarm"]) == ["co_alarm"]
    assert described(labels=["smoke_alarm"]).with_included(["smoke_alarm"]) == ["smoke_alarm"]


def test_the_alerts_that_a_preset_names_are_written_as_facts(tmp_path):
    old = load_model(VERSION_1)
    chosen = old.description.labels[:1]
    description = old.description.model_copy(update={"roles": Roles(alerts=chosen)})
    (tmp_path / "new.onnx").write_bytes(model_from(proto_of(old), "new", description).content)
    read = load_model(str(tmp_path / "new.onnx")).description
    assert (read.version, list(read.facts)) == (3, read.labels)
    assert read.alert_labels == chosen
