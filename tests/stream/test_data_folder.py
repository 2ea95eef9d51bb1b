"""Where the page's data goes, and its settings."""

import stat
import sys
from pathlib import Path

import pytest

from mclnn.model.common.errors import UsageError
from mclnn.stream.data_folder import corrected_model, history_file, with_data_folder
from mclnn.stream.settings import load_settings

OWN_PLACES = {"history": {"file": "own.db"}, "clips": {"folder": "own"}}


def settings(**tables):
    return load_settings(None, {"web": {"address": "8080", "folder": "data"}} | tables)


def places(settings):
    return [Path(settings.history.file), Path(settings.clips.folder), corrected_model(settings)]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have other folders")
def test_everything_goes_to_a_private_folder_among_the_users_data(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    bare = settings(web={"address": "8080"})
    found = places(with_data_folder(bare, demo=False))
    assert {place.parent for place in found} == {tmp_path / "mclnn"}
    assert history_file(bare) == found[0]
    assert stat.S_IMODE((tmp_path / "mclnn").stat().st_mode) == 0o700


def test_places_that_the_settings_name_are_kept():
    found = places(with_data_folder(settings(**OWN_PLACES), demo=False))
    assert found[:2] == [Path("own.db"), Path("own")]


def test_the_demo_stays_out_of_every_real_place_that_no_flag_names(tmp_path):
    found = places(with_data_folder(settings(**OWN_PLACES), demo=True))
    assert {place.parent for place in found} == {tmp_path / "data" / "demo"}
    flagged = with_data_folder(settings(**OWN_PLACES), demo=True, flagged=["history"])
    assert flagged.history.file == "own.db"


@pytest.mark.parametrize("demo", [False, True])
def test_without_the_page_nothing_is_kept_but_the_corrections_are_the_same(demo):
    plain = with_data_folder(settings(web={"folder": "data"}), demo=demo)
    assert not (plain.history.file or plain.clips.folder or Path("data").exists())
    assert corrected_model(plain) == corrected_model(with_data_folder(settings(), demo=demo))


def test_each_model_has_corrections_of_its_own():
    names = ("default", "esc10", "default.onnx", "a/home.onnx", "b/home.onnx")
    assert len({corrected_model(settings(model=name)) for name in names}) == len(names)


def test_a_folder_that_cannot_be_made_is_named():
    Path("data").touch()
    with pytest.raises(UsageError, match=r"cannot keep the page's data in .*data"):
        with_data_folder(settings(), demo=False)


@pytest.mark.parametrize(
    ("address", "host"),
    [("80", "127.0.0.1"), (":80", "127.0.0.1"), ("0.0.0.0:80", "0.0.0.0"), ("[::1]:80", "::1")],
)
def test_an_address_is_loopback_unless_it_names_a_host(address, host):
    web = settings(web={"address": address}).web
    assert (web.host, web.port) == (host, 80)


@pytest.mark.parametrize("address", ["http://localhost:80", "localhost", "70000", "yard.wav"])
def test_a_wrong_address_is_refused_with_an_example(address):
    with pytest.raises(UsageError, match="PORT or HOST:PORT"):
        settings(web={"address": address})
