"""How loudly a notice arrives, and what can be tapped in it."""

from pathlib import Path

import pytest

from tests.rigs import needs
from tests.rigs.outputs import drain, end, running, setup, start
from tests.rigs.receivers import Hook
from tests.rigs.servers import HOST

needs.module("apprise")

from apprise import Apprise  # noqa: E402

from mclnn.stream.links import LINK_PATH, BadLink, Links  # noqa: E402
from mclnn.stream.outputs.alerts.output import Alerts  # noqa: E402
from mclnn.stream.outputs.alerts.priorities import Priorities  # noqa: E402


@pytest.mark.parametrize(
    ("asked", "priorities"),
    [("", [5, 2, 4, 3, 2]), ("urgent", [5, 2, 5, 5, 5]), ("1", [5, 2, 1, 1, 1])],
)
def test_smoke_has_the_highest_priority_and_its_end_never_whatever_the_url(ntfy, asked, priorities):
    url = ntfy.url(topic := f"priority{asked}") + f"?priority={asked}"
    rules = setup(alerts=[{"notify": url}], labels={"dog": {"severity": "low"}})
    with running(Alerts(), rules) as alerts:
        smoke = start("smoke_alarm")
        for message in (smoke, end(smoke), *map(start, ("glass_breaking", "siren", "dog"))):
            alerts.send(message)
            drain(alerts)
    assert [notice.get("priority", 3) for notice in ntfy.notices(topic)] == priorities


@pytest.mark.parametrize(
    ("url", "parameter", "highest", "quiet"),
    [
        ("pover://user@token", "priority", 2, -1),
        (f"gotify://{HOST}:1/token", "priority", 10, 3),
        (f"prowl://{'a' * 40}", "priority", 2, -1),
        (f"bark://{HOST}:1/key", "level", "critical", "passive"),
        (f"psafer://{'a' * 20}", "priority", 2, -1),
    ],
)
def test_other_services_get_their_own_highest_priority(url, parameter, highest, quiet):
    """Apprise reads the URLs that the routes would use. Nothing is sent."""
    priorities = Priorities(Apprise.instantiate(url), {})
    for urgency, expected in (("critical", highest), ("quiet", quiet)):
        query = f"?{parameter}={priorities.parameters(urgency)[parameter]}"
        assert getattr(Apprise.instantiate(url + query), parameter) == expected


def test_a_notice_links_to_its_event_and_each_button_grants_one_action(ntfy):
    links = Links("https://sounds.test/", Path("key"))
    with Hook() as hook:
        rule = {"notify": [ntfy.url("buttons"), f"json://{HOST}:{hook.port}"]}
        with running(Alerts(links), setup(alerts=[rule])) as alerts:
            alerts.send(smoke := start("smoke_alarm"))
    [notice] = ntfy.notices("buttons")
    assert [(one["label"], one["action"]) for one in notice["actions"]] == [
        ("Acknowledge", "http"),
        ("Pause for an hour", "http"),
    ]
    urls = [notice["click"], *(one["url"] for one in notice["actions"])]
    assert all(url in hook.accepted[0]["message"] for url in urls)
    grants = [links.read(url.removeprefix(f"https://sounds.test{LINK_PATH}")) for url in urls]
    assert grants == [("event", smoke.id), ("acknowledge", smoke.id), ("mute", "yard")]


def test_a_link_outlasts_a_restart_but_not_its_time_and_cannot_be_altered():
    seconds, name = [0], "caf\udce9 \\ 犬"
    links, restarted = (Links("", Path("key"), lambda: seconds[0]) for _ in range(2))
    mute, event = (links.url(one, name).removeprefix(LINK_PATH) for one in ("mute", "event"))
    assert restarted.read(mute) == ("mute", name)
    assert Path("key").stat().st_mode & 0o077 == 0
    mixed = f"{mute.rpartition('.')[0]}.{event.rpartition('.')[2]}"
    for reader, token in ((links, mixed), (links, name), (Links("", Path("other")), event)):
        with pytest.raises(BadLink, match="not valid"):
            reader.read(token)
    seconds[0] = 2 * 86_400
    with pytest.raises(BadLink, match="expired"):
        links.read(mute)
