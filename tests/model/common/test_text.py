import pytest

from mclnn.model.common.text import printable, without_password
from mclnn.stream.urls import public_url, scheme_only, without_parts_of


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("/a.cgi?loginuse=admin&loginpas=s3cret", "/a.cgi?loginuse=***&loginpas=***"),
        ("/a?u=admin&p=s3c&ret&channel=2", "/a?u=***&p=***&***&channel=2"),
        ("/a?auth=czNjcmV0==", "/a?auth=***"),
        ("/a?czNjcmV0==", "/a?***"),
        ("/a;session=s3cret/live", "/a;session=***"),
        ("/a?channel=1;pw=s3cret", "/a?channel=1;pw=***"),
        ("/a?secret_id=s3cret#k=s3cret", "/a?secret_id=***"),
        ("/a?src=rtsp%3A%2F%2Fann%3As3cret%40b", "/a?src=***"),
        ("/a?user=ann:s3cret", "/a?user=***"),
        ("/user=admin_password=s3cret_channel=1", "/user=admin_password=***"),
        ("/user=admin&password=&channel=1", "/user=admin&password=***&channel=1"),
    ],
)
def test_every_value_that_may_be_a_secret_is_hidden(typed, shown):
    assert without_password(f"rtsp://ann:s3cret@cam{typed}") == f"rtsp://cam{shown}"
    message = f"cannot read rtsp://cam{shown}: it is down"
    assert without_password(message) == message


@pytest.mark.parametrize(
    "text",
    [
        "rtsp://cam:554/cam/realmonitor?channel=1&subtype=0&unicast=true&proto=Onvif",
        "rtsp://cam/Streaming/Channels/101?transportmode=unicast&profile=Profile_1",
        "rtsp://cam/axis-media/media.amp?videocodec=h264&resolution=640x480",
        "http://cam/flv?port=1935&app=bcs&stream=channel0_main.bcs&user=ann&password=***",
        "rtsp://cam/user=admin&password=***&channel=1&stream=0.sdp?real_stream",
        "rtsps://cam:7441/abc?enableSrtp",
        "rtsp://cam:8554/yard?video=all&audio=all",
        "recordings/site=3&take=2.wav",
    ],
)
def test_the_usual_camera_urls_and_file_names_are_shown_whole(text):
    assert without_password(text) == text


def test_nothing_but_the_scheme_is_shown_of_a_url_whose_host_may_be_a_token():
    url = "tgram://1:AAHtoken%2B/chatty"
    assert scheme_only(url) == "tgram://***"
    assert scheme_only("AAHtoken") == "***"
    assert without_parts_of(url, "401 for /bot/aahtoken+/chatty") == "401 for /bot/***/***"


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("/Xk3s9qLmZ?enableSrtp", "/***?enableSrtp"),
        ("/live/s3cret/index.m3u8", "/live/***/index.m3u8"),
        ("/s3cret.m3u8#s3cret", "/***#***"),
        ("/482913", "/***"),
        ("/czNjcmV0==/live", "/***=***"),
        ("/live?streamid=s3cret&src=s3cret&id=482913", "/live?streamid=***&src=***&id=***"),
        ("/s3c ret", "/***"),
        ("/proxy/rtsp://ann:s3cret@s3cret/s3cret", "/***/***//***/***"),
        ("?s3cret", "?***"),
    ],
)
def test_a_sources_name_shows_no_part_of_its_url_that_may_be_a_secret(typed, shown):
    assert public_url(f"rtsps://ann:s3cret@cam:7441{typed}") == f"rtsps://cam:7441{shown}"
    assert printable(f"rtsps://cam:7441{shown}") == public_url(f"rtsps://cam:7441{shown}")


@pytest.mark.parametrize(
    "path",
    [
        "/cam/realmonitor?channel=1&subtype=0&unicast=true&proto=Onvif",
        "/Streaming/Channels/101?transportmode=unicast&profile=Profile_1",
        "/axis-media/media.amp?videocodec=h264&resolution=640x480",
        "/flv?port=1935&app=bcs&stream=channel0_main.bcs&user=admin&password=***",
        "/h264Preview_01_main",
        "/live/ch00_0",
        "/stream1",
        "/front_door?video=all&audio=all",
    ],
)
def test_the_usual_cameras_keep_their_whole_url_as_their_name(path):
    assert public_url(f"rtsp://cam{path}") == f"rtsp://cam{path}"


def test_codes_that_move_the_cursor_or_reorder_a_line_are_spelled_out_and_scripts_are_kept():
    assert (
        printable("a\x1b[2J\x9b\u202egpj\u2067\u200f\n") == r"a\x1b[2J\x9b\u202egpj\u2067\u200f\n"
    )
    for text in ("犬", "כלב", "می\u200cشود", "👩\u200d🚒"):
        assert printable(text) == text
