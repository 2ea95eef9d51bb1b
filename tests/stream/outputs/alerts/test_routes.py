"""How notices travel: to a real ntfy server, to servers that fail, and to programs."""

import json
import socket
import sys
import threading
from datetime import datetime
from pathlib import Path

import psutil
import pytest

from mclnn.model.common.errors import UsageError
from mclnn.stream.messages import to_json
from mclnn.stream.outputs.alerts.notices import Notice
from mclnn.stream.outputs.alerts.output import Alerts
from mclnn.stream.outputs.alerts.routes import make_routes
from mclnn.stream.outputs.alerts.trial import try_routes, try_rule
from mclnn.stream.outputs.remote import Refused
from mclnn.stream.snapshot import Delivery
from tests.rigs import needs, sounds
from tests.rigs.commands import until
from tests.rigs.outputs import apply, drain, end, running, setup, start, status
from tests.rigs.receivers import Hook, MailServer, Ntfy, fetch
from tests.rigs.servers import HOST

needs.module("apprise")


def notifying(*urls, **more):
    return setup(alerts=[{"notify": list(urls), **more}])


def shell(script, **more):
    return {"command": ["sh", "-c", script], **more}


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_notice_says_what_where_when_and_how_sure_and_links_to_nothing(ntfy, in_berlin):
    began = datetime.fromisoformat("2026-05-02 20:14:05Z")
    with running(Alerts(), notifying(ntfy.url("plain"), name="night")) as alerts:
        alerts.send(glass := start("glass_breaking", began=began))
        alerts.send(end(glass, clip="/never/read.flac"))
    [notice] = ntfy.notices("plain")
    assert notice["title"] == "Glass breaking"
    assert notice["message"] == ("Heard at 22:14:05 on Sat 2 May, 91% sure. Rule: night.")
    assert not {"icon", "attachment", "click"} & notice.keys()


def test_the_clip_follows_its_notice_when_it_is_asked_for(ntfy):
    clip = sounds.save(Path("clip.flac").absolute(), sounds.hiss(1))
    rule = {"notify": ntfy.url("clips"), "attach_clip": True}
    with running(Alerts(), setup(alerts=[rule], clips={"folder": "clips"})) as alerts:
        for _ in range(2):  # the second falls in the cooldown
            alerts.send(siren := start())
            alerts.send(end(siren, clip=str(clip)))
    first, second = ntfy.notices("clips")
    assert "attachment" not in first
    assert fetch(second["attachment"]["url"]) == clip.read_bytes()


def test_a_notice_whose_clip_was_not_kept_says_why(ntfy):
    rule = {"notify": ntfy.url("unkept"), "attach_clip": True}
    with running(Alerts(), setup(alerts=[rule], clips={"folder": "clips"})) as alerts:
        alerts.send(siren := start())
        alerts.send(end(siren, no_clip="speech"))
    assert "because speech was heard" in ntfy.notices("unkept")[1]["message"]


@pytest.mark.parametrize(
    ("scheme", "status", "page", "cause"),
    [
        ("ntfy", 301, b"", "ntfys://"),
        ("gotify", 302, b"", "a redirect"),
        ("json", 303, b"", "a redirect"),
        ("ntfy", 200, b"<!doctype html>Log in", "a web page"),
    ],
)
def test_an_answer_that_stored_nothing_is_no_success(scheme, status, page, cause, warned):
    with Hook(lambda body: status) as hook:
        hook.page, misled = page, notifying(f"{scheme}://{HOST}:{hook.port}/home")
        with running(Alerts(), misled) as alerts:
            alerts.send(start())
        [outcome] = try_rule(misled, 0)
    assert (len(hook.tries), alerts.failed) == (2, True)
    assert cause in outcome.failure
    assert cause in warned[1]


@pytest.mark.parametrize("scheme", ["ntfy", "gotify"])
def test_a_redirect_that_keeps_the_request_is_followed(scheme):
    statuses = iter([308, 308, 200])
    with Hook(lambda body: next(statuses)) as hook:
        [outcome] = try_rule(notifying(f"{scheme}://{HOST}:{hook.port}/home"), 0)
    assert not outcome.failure
    assert [body["title"] for body in hook.accepted] == ["Test: mclnn"]


def test_a_server_slower_than_apprises_limit_gets_each_notice_once_and_at_once(
    short_head_start, monkeypatch
):
    monkeypatch.setattr("apprise.URLBase.socket_read_timeout", 0.1)
    overtaken = threading.Event()

    def slow(body):
        arrived.append(body["title"])
        if body["title"] == "Dog":
            overtaken.set()
        overtaken.wait()
        return 200

    arrived = []
    with Hook(slow) as hook, running(Alerts(), notifying(f"ntfy://{HOST}:{hook.port}/a")) as alerts:
        alerts.send(start("siren"))
        until(lambda: arrived)
        alerts.send(start("dog"))
    assert arrived == ["Siren", "Dog"]
    assert not alerts.failed


@pytest.mark.parametrize("code", [550, 450])
def test_a_bad_address_costs_the_good_one_no_second_copy(code, warned, short_pauses):
    refusals = iter([code])
    with (
        MailServer(lambda address: next(refusals, 250) if "bad" in address else 250) as mail,
        running(Alerts(), notifying(mail.url("bad@a.test", "good@a.test"))) as alerts,
    ):
        alerts.send(start())
    assert mail.recipients == ["good@a.test"] + ["bad@a.test"] * (code == 450)
    assert alerts.failed == (code == 550)
    assert f"answers {code}" in warned[1]


def test_a_topic_that_fails_costs_the_other_no_second_copy(short_pauses):
    with (
        Hook(lambda body: 500 if body["topic"] == "bad" else 200) as hook,
        running(Alerts(), notifying(f"ntfy://tk_a@{HOST}:{hook.port}/good/bad")) as alerts,
    ):
        alerts.send(start())
    assert sorted(post.status for post in hook.tries) == [200] + [500] * 5
    assert hook.tries[0].headers["Authorization"] == "Bearer tk_a"


def test_a_service_that_would_drop_a_clip_unsaid_fails_on_it():
    """It fails before anything is sent."""
    [route] = make_routes(notifying("pover://user@token").settings).values()
    with pytest.raises(Refused, match="drops audio"):
        route.deliver(Notice("Dog", "Here is its clip.", clip="no such file"))


def test_a_trial_sends_the_attachment_that_a_rule_would(ntfy):
    with Ntfy(stock=True) as stock:
        rule = {"notify": [ntfy.url("beep"), stock.url("beep")], "attach_clip": True}
        taken, refused = try_rule(setup(alerts=[rule], clips={"folder": "clips"}), 0)
    assert not taken.failure
    assert fetch(ntfy.notices("beep")[1]["attachment"]["url"]).startswith(b"fLaC")
    assert "attachments not allowed" in refused.failure


def test_notices_outlast_an_outage_and_a_reload_in_order_and_keep_their_time(ntfy, warned):
    began = datetime(2026, 5, 2, 3, 4, 5).astimezone()
    ntfy.stop()
    with running(Alerts(), notifying(ntfy.url("late"))) as alerts:
        try:
            alerts.send(start("siren", began=began))
            alerts.send(start("dog"))
            until(lambda: len(warned) == 2)
            apply(alerts, notifying(ntfy.url("late"), cooldown_seconds=1))
        finally:
            ntfy.start()
    siren, dog = ntfy.notices("late")
    assert (siren["title"], dog["title"]) == ("Siren", "Dog")
    assert "03:04:05" in siren["message"]
    assert warned[1:] == [
        f"ntfy at {HOST}:{ntfy.port}: cannot reach it (Connection refused); it will be tried again"
    ]


def test_a_route_that_hangs_delays_no_other(ntfy):
    with socket.create_server((HOST, 0)) as mute:
        hung = f"ntfy://{HOST}:{mute.getsockname()[1]}/hung?rto=100"
        apply(alerts := Alerts(), notifying(hung, ntfy.url("prompt")))
        alerts.send(start("siren"))
        alerts.send(start("dog"))
        ntfy.expect("prompt", 2)
        until(lambda: alerts.backlog == 2)
        alerts.close()
    assert [delivery.dropped for delivery in alerts.deliveries()] == [2, 0]


def test_a_refusal_by_ntfy_is_counted_and_warned_of_once_with_its_cause(ntfy, warned):
    with running(Alerts(), notifying(ntfy.url("settings"))) as alerts:  # a name that ntfy reserves
        alerts.send(start("siren"))
        alerts.send(start("dog"))
    assert alerts.deliveries() == [Delivery(f"ntfy at {HOST}:{ntfy.port}", 2, 2)]
    [warning] = warned[1:]
    assert "answers 400" in warning
    assert "not allowed" in warning


@pytest.mark.parametrize(
    "form",
    [
        "ntfy://tk_SECRET@{}/topic",
        "ntfy://ann:SECRET%2F1@{}/SECRETtopic",
        "ntfy://{}/topic?token=SECRET",
        "gotify://{}/SECRET",
        "json://{}/hooks/SECRET?+X-Key=SECRET2",
    ],
)
def test_no_token_is_shown_wherever_it_stands(form, warned, capsys, short_pauses):
    with Hook(lambda body: 403) as hook:
        refusing = notifying(form.format(f"{HOST}:{hook.port}"))
        with running(Alerts(), refusing) as alerts:
            alerts.send(start())
    assert try_routes(refusing) == 1  # now it is down
    shown = f"{warned} {capsys.readouterr()} {alerts.deliveries()} {refusing.settings}"
    assert "answers 403" in shown
    assert "Connection refused" in shown
    assert "secret" not in shown.lower()


def test_routes_are_named_by_their_service_and_the_public_one_as_public():
    """Making a route sends nothing."""
    urls = ["ntfy://secret", "tgram://123456789:secret_secret/12345", "pover://secret@secret"]
    urls += [f"ntfy://{HOST}:1/a", f"ntfy://{HOST}:1/b"]
    assert [route.name for route in make_routes(notifying(*urls).settings).values()] == [
        "the public server ntfy.sh",
        "Telegram",
        "Pushover",
        f"ntfy at {HOST}:1",
        f"ntfy at {HOST}:1 (2)",
    ]


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        (f"ntyf://{HOST}:1/SECRET", "did you mean 'ntfy'?"),
        (f"{HOST}/SECRET", "as in ntfy://HOST/TOPIC"),
        (f"http://{HOST}:1/SECRET", "ntfy://HOST/TOPIC"),
        (f"ntfy://{HOST}:1", f"write ntfy://{HOST}:1/TOPIC"),
        ("ntfy://raspberrypi:8080", "write ntfy://raspberrypi:8080/TOPIC"),
        ("ntfy://raspberrypi:8080?to=SECRET", "the public server"),
        ("ntfy://ntfy.local", "write ntfy://ntfy.local/TOPIC"),
        ("ntfy://tk_SECRET@ntfy.sh/home", "ntfys://"),
        ("ntfy://ann:SECRET@NTFY.sh:80/home", "ntfys://"),
        ("ntfy://ntfy.example.org/home?token=SECRET", "ntfys://"),
        (f"ntfy://{HOST}:1/SECRET?priority=hihg", "did you mean 'high'?"),
        (f"ntfy://{HOST}:1/SECRET?priority=loud", "no priority 'loud'"),
        ("pover://SECRET@SECRET?priority=5", "no priority '5'"),
        (f"ntfy://{HOST}:1/SECRET!", "topic"),
        ("tgram://SECRET", "the Telegram URL is wrong"),
    ],
)
def test_a_wrong_url_is_refused_without_being_shown(url, advice):
    """Making a route sends nothing."""
    with pytest.raises(UsageError) as refusal:
        make_routes(notifying(url).settings)
    assert advice in str(refusal.value)
    assert "SECRET" not in str(refusal.value)


def test_a_command_gets_the_line_and_its_arguments_untouched_and_prints_nothing(capfd):
    script = 'cat >> lines; printf %s "$0" > argument; echo noise; echo noise >&2'
    rule = {"command": ["sh", "-c", script, "$HOME; *"]}
    with running(Alerts(), setup(alerts=[rule])) as alerts:
        alerts.send(siren := start())
    assert Path("lines").read_text() == f"{to_json(siren)}\n"
    assert Path("argument").read_text() == "$HOME; *"
    assert capfd.readouterr() == ("", "")


def test_a_command_hears_of_a_deaf_source_only_if_its_rule_asks():
    seconds = [0]
    rules = [shell("cat >> plain"), shell("cat >> asked", lost_seconds=5)]
    with running(Alerts(clock=lambda: seconds[0]), setup(alerts=rules)) as alerts:
        alerts.send(status("lost"))
        seconds[0] = 100
        alerts.tick()
        alerts.send(status("listening"))
    states = [json.loads(line)["state"] for line in Path("asked").read_text().splitlines()]
    assert states == ["lost", "listening"]
    assert not Path("plain").exists()


def test_a_command_that_fails_or_overruns_is_not_repeated_and_leaves_nothing_running(warned):
    failing = shell("echo ran >> runs; echo no such lamp >&2; exit 3")
    slow = shell("sleep 100 & echo $! > pid; wait", timeout_seconds=2)
    with running(Alerts(), setup(alerts=[failing, slow])) as alerts:
        alerts.send(start())
        drain(alerts)
    assert Path("runs").read_text() == "ran\n"
    until(lambda: is_gone(int(Path("pid").read_text())))
    assert sorted(warned) == [
        "command sh (2): it was stopped after 2 s (timeout_seconds)",
        "command sh: it exits with status 3: no such lamp",
    ]
    assert alerts.refused == 2


def test_a_command_does_not_outlive_the_listener():
    apply(alerts := Alerts(), setup(alerts=[shell("echo $$ > new; mv new pid; exec sleep 100")]))
    alerts.send(start())
    until(Path("pid").exists)
    alerts.close()
    until(lambda: is_gone(int(Path("pid").read_text())))


def test_a_trial_says_how_each_route_did_whatever_the_hours(ntfy, capsys):
    rule = {"notify": ntfy.url("trial"), "hours": "03:00-03:01", "command": [sys.executable, "-V"]}
    with Hook() as hook:
        both = setup(alerts=[rule], webhook={"url": hook.url})
        assert try_routes(both) == 0
        hook.answer = lambda body: 401
        assert try_routes(both) == 1
    verdicts = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert verdicts == ["ok"] * 5 + ["FAILED"]
    [notice, _] = ntfy.notices("trial")
    assert (notice["title"], notice["priority"]) == ("Test: mclnn", 5)  # as a smoke alarm's
    with pytest.raises(UsageError, match="no route"):
        try_routes(setup())
