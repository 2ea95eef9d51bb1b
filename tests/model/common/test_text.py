import pytest

from mclnn.model.common.text import without_password
from mclnn.stream.urls import scheme_only, without_parts_of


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
