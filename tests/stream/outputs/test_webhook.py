import base64
import threading

import pytest

from mclnn.model.common.errors import UsageError
from mclnn.stream.outputs.outbox import Outbox
from mclnn.stream.outputs.remote import Faulted, Unavailable
from mclnn.stream.outputs.webhook import WebhookOutput
from tests.rigs.commands import until
from tests.rigs.outputs import running, setup, start
from tests.rigs.receivers import Hook

pytestmark = pytest.mark.usefixtures("short_pauses")


def posting_to(url, **table):
    posting = setup(webhook={"url": url, **table})
    return running(WebhookOutput(posting.settings.webhook), posting)


def labels(bodies):
    return [body["label"] for body in bodies]


def test_an_outage_loses_nothing_and_keeps_the_order(warned):
    with Hook() as hook, posting_to(hook.url) as webhook:
        hook.stop()
        for label in "abc":
            webhook.send(start(label))
        until(lambda: warned)
        hook.start()
    assert (labels(hook.accepted), webhook.dropped, len(warned)) == (list("abc"), 0, 1)


def test_an_outage_behind_a_proxy_loses_nothing_however_many_tries_it_takes():
    def proxy(body):
        return 200 if len(hook.tries) > 6 * Unavailable.max_tries else 503

    with Hook(proxy) as hook, posting_to(hook.url) as webhook:
        for label in "abc":
            webhook.send(start(label))
    assert (sorted(labels(hook.accepted)), webhook.dropped) == (list("abc"), 0)


@pytest.mark.parametrize("status", [500, 501, 503, 429, 400])
def test_lines_that_the_server_refuses_hold_up_no_later_ones(status, warned):
    with (
        Hook(lambda body: status if body["label"] == "bad" else 200) as hook,
        posting_to(hook.url) as webhook,
    ):
        for label in ("a", "bad", "bad", "b", "c"):
            webhook.send(start(label))
    assert labels(hook.accepted) == list("abc")
    assert (webhook.dropped, webhook.refused) == (2, 2)
    since_overtaken = hook.tries[labels(post.body for post in hook.tries).index("b") :]
    assert len(since_overtaken) <= 2 + (0 if status == 400 else 2 * (Faulted.max_tries + 1))
    assert f"answers {status}" in warned[0]


def test_a_line_with_no_answer_blocks_no_other_and_is_sent_only_twice(warned, short_head_start):
    arrived, freed = [], threading.Event()

    def hangs_on_the_first(body):
        arrived.append(body["label"])
        return 200 if body["label"] != "hung" or freed.wait() else 500

    with Hook(hangs_on_the_first) as hook, posting_to(hook.url, timeout_seconds=1) as webhook:
        webhook.send(start("hung"))
        webhook.send(start("next"))
        until(lambda: not webhook.backlog)
        freed.set()
    assert arrived == ["hung", "next", "hung"]
    assert (webhook.dropped, webhook.failed) == (1, True)
    assert "no answer in 1 s" in warned[0]


def test_a_redirect_is_a_failure_that_names_its_remedy(warned):
    with Hook(lambda body: 301) as hook, posting_to(hook.url) as webhook:
        webhook.send(start())
    assert (len(hook.tries), webhook.failed) == (1, True)
    assert "a redirect; give the final URL" in warned[0]


def test_a_password_or_a_header_is_sent_and_never_shown(warned):
    with Hook(lambda body: 401) as hook:
        url = hook.url.replace("//", "//ann:p%40ss@")
        for headers in ({}, {"authorization": "Bearer SECRET", "X-Site": "north"}):
            with posting_to(url, headers=headers) as webhook:
                webhook.send(start())
    basic, bearer = (post.headers for post in hook.tries)
    assert basic["Authorization"] == "Basic " + base64.b64encode(b"ann:p@ss").decode()
    assert (bearer["Authorization"], bearer["X-Site"]) == ("Bearer SECRET", "north")
    assert "answers 401" in warned[1]
    assert "SECRET" not in repr(warned)


@pytest.mark.parametrize(
    "headers",
    ["Authorization: SECRET", {"Authorization: SECRET": ""}, {"A": "SECRET\n"}, {"A": "SECRET€"}],
)
def test_a_wrong_header_is_refused_without_being_shown(headers):
    with pytest.raises(UsageError, match="header") as refusal:
        setup(webhook={"headers": headers})
    assert "SECRET" not in str(refusal.value)


def test_a_full_outbox_drops_the_oldest_and_counts_it():
    delivered, gate = [], threading.Event()
    outbox = Outbox("test", lambda item: (delivered.append(item), gate.wait()), capacity=3)
    outbox.put(0)
    until(lambda: delivered)
    for item in range(1, 8):
        outbox.put(item)
    gate.set()
    assert outbox.wait(0, 10)
    assert (delivered, outbox.dropped) == ([0, 5, 6, 7], 4)
