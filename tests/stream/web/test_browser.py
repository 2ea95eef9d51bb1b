"""The page in a real Chromium. Loading it is costly, so each test follows a whole story."""

import signal
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.rigs import histories, needs, sounds
from tests.rigs.commands import Listening, started, until
from tests.rigs.page import DEADLINE_SECONDS, ask, chromium, page_url

needs.module("starlette")
needs.module("playwright")

from playwright.sync_api import expect  # noqa: E402

MARKUP = "<img src=x onerror=alert(1)>"
PHONE = {"width": 390, "height": 844}
HAS_BRIGHT_PIXELS = """canvas => canvas.getContext("2d")
    .getImageData(0, 0, canvas.width, canvas.height)
    .data.some((value, index) => index % 4 == 1 && value > 150)"""
NOON = datetime(2026, 5, 2, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    """It fails the test if a script fails, breaks the policy, or asks another host for anything."""
    options = {"locale": "en-GB", "timezone_id": "Asia/Tokyo", "reduced_motion": "reduce"}
    with browser.new_context(**options) as context:
        page, faults, urls = context.new_page(), [], []
        page.set_default_timeout(1000 * DEADLINE_SECONDS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: urls.append(request.url))
        yield page
        assert not faults
        assert all(url.startswith("http://127.0.0.1:") for url in urls)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def hear(listener, *labels):
    """Plays each sound, and enough quiet for its event to end."""
    for label in labels:
        listener.write(sounds.pcm(sounds.sound(label, before=2, after=6)))


def wait_for_reload(listener):
    until(lambda: "reloaded the model" in "".join(listener.errors), explain=listener.errors.copy)


def test_a_false_alarm_is_seen_played_cured_across_a_restart_and_undone(page):
    Path("config.toml").write_text('lost_after_seconds = 3600\n[web]\nfolder = "data"')
    now = page.locator(".now")
    with Listening("-", *sounds.RAW, "--web", "0") as listener:
        url = page_url(listener)
        assert str(Path("data").absolute()) in "".join(listener.errors)
        page.goto(url)
        expect(page.get_by_text("Nothing yet")).to_be_visible()
        listener.write(sounds.pcm(sounds.sound("siren", before=2, after=0)))
        expect(now).to_have_text("Alert: Siren")
        expect(page.locator(".mark")).to_have_text("Alert: Siren")
        expect(page.locator(".votes .on")).to_contain_text("Siren")
        until(lambda: page.locator("canvas").evaluate(HAS_BRIGHT_PIXELS))

        until(lambda: ask(url, "/api/events").json["events"])
        page.get_by_role("link", name="History").click()
        expect(page.locator(".line")).to_contain_text("going on")
        page.locator(".line a").press("Enter")
        expect(page.get_by_text("Still going on")).to_be_visible()
        listener.write(sounds.pcm(sounds.hiss(6)))
        expect(page.locator(".player .figure")).not_to_contain_text("/ 0:00")
        expect(page.locator(".line")).to_contain_text("has a clip")
        page.get_by_role("slider").fill("3")
        button(page, "Play").press("Enter")
        played = "audio => audio.played.length && audio.played.start(0)"
        assert until(lambda: page.locator("audio").evaluate(played)) == pytest.approx(3, abs=0.2)

        button(page, "This was nothing").click()
        expect(page.get_by_text("weakens the alert 'siren'")).to_be_visible()
        assert not list(Path("data").glob("*.onnx"))
        button(page, "Apply anyway").click()
        expect(page.get_by_role("dialog")).to_have_count(0)
        wait_for_reload(listener)
        hear(listener, "siren", "clock_alarm")
        listener.expect(type="end", label="clock_alarm")
        assert started(listener.lines) == ["siren", "clock_alarm"]

        page.get_by_role("link", name="Live").click()
        expect(now).to_be_visible()
        listener.stop(signal.SIGTERM)
        expect(page.get_by_role("alert")).to_contain_text("stopped")
        expect(now).to_be_hidden()

    with Listening("-", *sounds.RAW, "--web", url.rpartition(":")[2]) as listener:
        hear(listener, "siren", "clock_alarm")
        expect(page.locator("#health")).to_have_text("Listening")
        listener.expect(type="end", label="clock_alarm")
        assert started(listener.lines) == ["clock_alarm"]

        page.get_by_role("link", name="Corrections").click()
        expect(page.locator(".correction")).to_contain_text("Sirenwas reallynothing")
        button(page, "Undo").click()
        page.get_by_role("dialog").get_by_role("button", name="Undo").click()
        expect(page.get_by_text("No corrections")).to_be_visible()
        assert not list(Path("data").glob("*.onnx"))
        wait_for_reload(listener)
        hear(listener, "siren")
        listener.expect(type="start", label="siren")


def test_a_phone_gives_the_token_once_filters_the_history_and_teaches_a_sound(page, serve):
    with serve(require_token=True) as served, served.showing():
        histories.fill(served.history, events=150, days=1, until=NOON - timedelta(days=1))
        served.keep(MARKUP, NOON, source=MARKUP, no_clip="speech")
        for number in range(3):
            served.keep("clock_tick", NOON - timedelta(minutes=1), sounds.doorbell(number))
        page.set_viewport_size(PHONE)
        page.goto(f"{served.url}/#history")
        page.get_by_label("Token").fill("wrong")
        button(page, "Open").click()
        expect(page.get_by_text("That is not the token.")).to_be_visible()
        page.get_by_label("Token").fill(
            Path(served.settings.web.folder, "token").read_text().strip()
        )
        page.get_by_label("Token").press("Enter")

        rows = page.locator("a.row")
        page.get_by_label("Period").select_option("All time")
        expect(page.locator(".timeline h2")).to_have_text("154 events")
        button(page, "Show older").click()
        expect(rows).to_have_count(154)
        expect(page.locator(".gap", has_text="Lost for")).to_have_count(2)
        expect(rows.first).to_contain_text(f"21:00:00{MARKUP}{MARKUP}")  # in Tokyo, and as text
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        rows.first.click()
        expect(page.get_by_role("dialog")).to_contain_text("because speech was heard")
        page.go_back()
        expect(page.get_by_role("dialog")).to_have_count(0)

        page.get_by_label("Sound", exact=True).select_option("Clock tick")
        expect(rows).to_have_count(3)
        page.reload()
        expect(rows).to_have_count(3)
        with page.expect_download() as download:
            page.get_by_role("link", name="CSV").click()
        assert download.value.path().read_text().count("2026-05-02 20:59:00") == 3

        for box in page.get_by_role("checkbox").all():
            box.check()
        button(page, "These were…").click()
        page.get_by_label("Name of the sound").fill("<b>gong")
        button(page, "Preview").click()
        page.get_by_role("button", name="Apply").click()
        expect(page.get_by_text("selected")).to_have_count(0)
        page.get_by_role("link", name="Corrections").click()
        expect(page.locator(".correction")).to_contain_text("<b>gong")


def test_one_screen_holds_64_sources_and_the_deaf_ones_are_plain_to_see(page, serve):
    names = [MARKUP, *(f"camera {number}" for number in range(1, 64))]
    changes = {"camera 1": {"state": "lost", "detail": "unplugged"}, MARKUP: {"state": "silent"}}
    with serve(*names) as served, served.showing(changes):
        page.set_viewport_size({"width": 1440, "height": 900})
        page.goto(served.url)
        cards = page.get_by_role("article")
        expect(cards).to_have_count(64)
        expect(cards.last).to_be_in_viewport(ratio=1)
        expect(page.get_by_role("alert")).to_have_text(f"“{MARKUP}” is silent, “camera 1” is lost.")

        page.get_by_role("link", name="camera 1", exact=True).press("Enter")
        expect(page.get_by_text("Unplugged.")).to_be_visible()
        page.get_by_role("link", name="Projector").press("Enter")
        expect(page.get_by_role("navigation")).to_be_hidden()
        assert page.locator(".now").bounding_box()["height"] > 100
        page.keyboard.press("Escape")
        expect(page.get_by_role("navigation")).to_be_visible()
