"""The page in real browsers. Loading it is costly, so each test follows a whole story."""

import re
import signal
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from mclnn.stream.messages import Pause
from tests.rigs import histories, needs, sounds
from tests.rigs.commands import Listening, started, until
from tests.rigs.page import DEADLINE_SECONDS, Household, ask, chromium, firefox, page_url
from tests.rigs.servers import WebServer

needs.module("starlette")
needs.module("playwright")

from playwright.sync_api import expect  # noqa: E402

MARKUP = "<img src=x onerror=alert(1)>"
LOCAL = re.compile(r"(blob:)?http://(127.0.0.1|localhost):")
PHONE = {"width": 390, "height": 844}
HAS_BRIGHT_PIXELS = """canvas => canvas.getContext("2d")
    .getImageData(0, 0, canvas.width, canvas.height)
    .data.some((value, index) => index % 4 == 1 && value > 150)"""
# The smallest font among the boxes, in pixels, or 0 if there is none or any name leaves its box.
SMALLEST_WHOLE_NAME = """css => Math.min(...[...document.querySelectorAll(css)].map(box => {
    const text = new Range();
    text.selectNodeContents(box.querySelector("bdi") ?? box);
    const [name, room] = [text, box].map(one => one.getBoundingClientRect());
    const whole = name.left >= room.left - 1 && name.right <= room.right + 1
        && box.scrollHeight <= box.clientHeight;
    return whole && parseFloat(getComputedStyle(box).fontSize);
}), 10000) % 10000"""
NOON = datetime(2026, 5, 2, 12, tzinfo=UTC)


@pytest.fixture(scope="module")
def tab():
    """One for all tests, since each new one costs a second. Each server is another origin."""
    options = {"locale": "en-GB", "timezone_id": "Asia/Tokyo", "reduced_motion": "reduce"}
    with chromium() as browser, browser.new_context(**options) as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(1000 * DEADLINE_SECONDS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Policy" in line.text and faults.append(line.text))
        page.on("request", lambda one: LOCAL.match(one.url) or faults.append(one.url))
        yield page, faults


@pytest.fixture
def page(tab):
    """It fails the test if a script fails, breaks the policy, or asks another host for anything."""
    page, faults = tab
    faults.clear()
    page.set_viewport_size({"width": 900, "height": 700})
    yield page
    page.goto("about:blank")
    assert not faults


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def hear(listener, *labels):
    """Plays each sound, and enough quiet for its event to end."""
    for label in labels:
        listener.write(sounds.pcm(sounds.sound(label, before=2, after=6)))


def focused(page):
    return page.locator(":focus")


def test_a_false_alarm_is_seen_played_cured_across_a_restart_and_undone(page):
    settings = 'lost_after_seconds = 3600\n[web]\nfolder = "data"\n'
    Path("config.toml").write_text(settings)
    now, dialog = page.locator(".now"), page.get_by_role("dialog")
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
        picture = page.locator(".player .spectrogram")
        picture.click(position={"x": 0.97 * picture.bounding_box()["width"], "y": 20})
        button(page, "Play").press("Enter")  # in the last half second
        played = "a => a.ended && !a.error && a.duration - a.played.start(0)"
        assert 0.1 < until(lambda: page.locator("audio").evaluate(played)) < 0.5

        Path("config.toml").write_text(f"{settings}typo = 1")
        expect(page.locator("#banner")).to_contain_text("web.typo")
        button(page, "This was nothing").click()
        expect(dialog.last.locator(".notice.bad")).to_contain_text("missed")
        button(page, "Apply anyway").press("Enter")
        expect(dialog.last).to_contain_text(re.compile("Nothing was changed.*web.typo"))
        assert not list(Path("data").glob("*.onnx"))
        Path("config.toml").write_text(settings)
        button(page, "Apply anyway").press("Enter")
        expect(page.locator("#toast")).to_contain_text("Corrected.")
        hear(listener, "siren", "clock_alarm")  # at once, since "done" means done
        expect(focused(page)).to_contain_text("Nothingcorrected from “Siren”")
        expect(page.locator("#banner")).to_be_empty()
        listener.expect(type="end", label="clock_alarm")
        assert started(listener.lines).count("siren") == 1

        page.get_by_role("link", name="Live").click()
        expect(page.locator(".recent")).to_contain_text("corrected from")
        listener.stop(signal.SIGTERM)
        expect(page.locator("#banner")).to_contain_text("stopped")
        expect(now).to_be_hidden()

    with Listening("-", *sounds.RAW, "--web", url.rpartition(":")[2]) as listener:
        hear(listener, "siren", "clock_alarm")
        expect(page.locator("#health")).to_have_text("Listening")
        listener.expect(type="end", label="clock_alarm")
        assert "siren" not in started(listener.lines)

        page.get_by_role("link", name="Corrections").click()
        expect(page.locator(".correction")).to_contain_text("Sirenwas reallynothing")
        page.locator(".correction a").click()
        expect(dialog).to_contain_text("Corrected from “Siren”.")
        page.keyboard.press("Escape")
        expect(page).to_have_url(re.compile("#corrections$"))
        button(page, "Undo").press("Enter")
        dialog.get_by_role("button", name="Undo").press("Enter")
        expect(focused(page)).to_contain_text("No corrections")
        hear(listener, "siren")
        listener.expect(type="start", label="siren")


def test_a_phone_gives_the_token_filters_the_history_keeps_and_deletes(page, serve):
    with serve(require_token=True) as served, served.showing():
        histories.fill(served.history, events=110, days=1, until=NOON - timedelta(days=1))
        histories.store(served.history, minutes=[histories.minute(NOON, -40)])
        served.keep(MARKUP, NOON, source=f"{MARKUP}\u202e", no_clip="speech")
        for _ in range(3):
            served.keep("clock_tick", NOON - timedelta(minutes=1), sounds.hiss(1))
        page.set_viewport_size(PHONE)
        page.goto(f"{served.url}/#history")
        page.get_by_label("Token").fill("wrong")
        button(page, "Open").click()
        expect(page.get_by_text("That is not the token.")).to_be_visible()
        page.get_by_label("Token").fill(token_of(served))
        page.get_by_label("Token").press("Enter")

        rows = page.locator("a.row")
        page.get_by_label("Period").select_option("All time")
        expect(page.locator(".timeline h2")).to_have_text("114 events")
        button(page, "Show older").click()
        expect(rows).to_have_count(114)
        expect(page.locator(".gap", has_text="Lost for")).to_have_count(2)
        expect(page.locator(".gap").first).to_contain_text("so far")
        expect(rows.first).to_contain_text(f"21:00:00{MARKUP}{MARKUP}\\u202e")  # in Tokyo, as text
        page.get_by_text("Noise log").click()
        expect(page.locator(".noise")).to_contain_text("uncalibrated")
        expect(page.locator(".reading")).to_contain_text("mean \N{MINUS SIGN}40")
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
        rows.first.click()
        expect(page.get_by_role("dialog")).to_contain_text("because speech was heard")
        page.go_back()
        expect(page.get_by_role("dialog")).to_have_count(0)

        page.get_by_label("Period").select_option("From… to…")
        page.get_by_label("From", exact=True).fill("2036-05-02T20:00")
        expect(page.get_by_text("must be earlier")).to_be_visible()
        expect(page.get_by_label("From", exact=True)).to_have_value("2036-05-02T20:00")
        page.get_by_label("From", exact=True).fill("2026-05-02T20:00")
        with page.expect_download() as download:
            page.get_by_role("link", name="CSV").click()  # the first click, straight after typing
        table = download.value.path().read_text()
        assert table.count("2026-05-02 20:59:00") == 3 and len(table.splitlines()) == 5
        expect(rows).to_have_count(4)
        page.get_by_label("Sound", exact=True).select_option("clock_tick")
        expect(rows).to_have_count(3)

        page.locator(".tick input").first.press("Space")
        for _ in range(4):
            page.keyboard.press("Tab")
        expect(focused(page)).to_have_text("Keep")
        page.keyboard.press("Enter")
        expect(focused(page)).to_contain_text("kept")
        button(page, "Delete all that are shown").click()
        expect(page.get_by_role("dialog")).to_contain_text("2 events and 2 clips will be deleted")
        button(page, "Delete").click()
        expect(rows).to_have_count(1)


def token_of(served):
    return Path(served.settings.web.folder, "token").read_text().strip()


def test_a_household_teaches_a_bell_tunes_pauses_and_acknowledges(page):
    banner, progress = page.locator("#banner"), page.locator(".progress")
    with Household() as home:
        home.play(sounds.hiss(3))
        page.set_viewport_size(PHONE)
        page.goto(f"{home.url}/#teach")
        page.get_by_label("Name of the sound").fill("<b>gong")
        expect(progress).to_contain_text("Press")
        button(page, "Catch it").click()
        bell = sounds.doorbell(0) + sounds.hiss(1.4)
        home.play(bell[:4000])
        expect(progress).to_have_text("Hearing something…")
        home.play(bell[4000:], sounds.hiss(3))
        expect(progress).to_contain_text("1 example")
        button(page, "Play").click()
        until(lambda: page.locator("audio").evaluate("audio => audio.played.length"))
        button(page, "Choose from the last minute").click()
        button(page, re.compile("Remove Example 2")).click()
        assert not list(Path("data").rglob("*.onnx"))
        button(page, "Preview and save").click()
        page.get_by_role("dialog").get_by_role("button", name="Save").click()
        expect(progress).to_contain_text("is saved")
        home.play(sounds.hiss(12), sounds.doorbell(1) + sounds.hiss(1.4), sounds.hiss(1))
        expect(progress).to_contain_text("It works: “<b>gong”")

        home.keep("dog", datetime.now(UTC))  # its score is 0.5
        page.get_by_role("link", name="Tune").click()
        dog = page.locator(".tuned", has=page.get_by_label("Sensitivity to Dog"))
        dog.get_by_role("combobox").select_option("Lowest")
        expect(dog).to_contain_text("dropped at least 1 of 1 event")
        button(page, "Save").click()
        expect(page.locator("#toast")).to_contain_text("Saved.")
        assert home.settings.labels["dog"].threshold > 0.9
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]

        home.play(sounds.sound("smoke_alarm", after=0, repeats=2))
        banner.get_by_role("button", name="Acknowledge").click()
        expect(banner).to_be_empty()
        button(page, "Pause…").click()
        page.get_by_label("Privacy").check()
        button(page, "Pause").click()
        expect(banner).to_contain_text("Not listening to “hall” until")
        expect(page).to_have_title("Paused · mclnn")
        button(page, "Resume").click()
        expect(banner).to_be_empty()


def test_one_screen_holds_64_sources_and_the_deaf_ones_are_plain_to_see(page, serve):
    names = [MARKUP, *(f"camera {number}" for number in range(1, 64))]
    changes = {"camera 1": {"state": "lost", "detail": "unplugged"}, MARKUP: {"state": "silent"}}
    changes["camera 2"] = {"pauses": (Pause("camera 2", "mute", True, None, NOON),)}
    with serve(*names) as served, served.showing(changes):
        page.set_viewport_size({"width": 1440, "height": 1000})
        page.goto(served.url)
        cards = page.get_by_role("article")
        expect(cards).to_have_count(64)
        expect(cards.last).to_be_in_viewport(ratio=1)
        expect(cards.get_by_text("Unplugged.")).to_be_visible()
        expect(page.locator("#banner .notice")).to_contain_text(
            [f"“{MARKUP}” is silent. “camera 1” is lost: unplugged.", "“camera 2” are muted"]
        )
        page.get_by_role("link", name="camera 1", exact=True).press("Enter")
        page.get_by_role("link", name="Projector").press("Enter")
        expect(page.get_by_role("navigation")).to_be_hidden()
        page.keyboard.press("Escape")
        expect(page.get_by_role("navigation")).to_be_visible()


def test_the_projector_fits_every_name_and_an_alert_fills_it(page, serve):
    with serve(*(f"room {number}" for number in range(8))) as served:
        about, changes = served.description.about, {}
        calm = {*served.description.labels} - {*served.description.alert_labels}
        longest = sorted(calm, key=lambda label: -max(map(len, about(label).name.split())))
        for number, label in enumerate(longest[:8]):
            changes[f"room {number}"] = {"on": histories.event(label, NOON)[:1]}
        with served.showing(changes):
            page.goto(f"{served.url}/#live?projector=1")
            for width, height in ((1280, 720), (768, 1024)):
                page.set_viewport_size({"width": width, "height": height})
                until(lambda: page.evaluate(SMALLEST_WHOLE_NAME, ".now") > 0.025 * height)  # noqa: B023
                boxes = [card.bounding_box() for card in page.get_by_role("article").all()]
                assert sum(box["width"] * box["height"] for box in boxes) > 0.9 * width * height
            changes["room 3"] = {"on": histories.event("smoke_alarm", NOON)[:1]}
            alarm = page.locator(".alarm")
            expect(alarm).to_contain_text("Smoke alarm“room 3”")
            expect(alarm).to_have_css("background-color", "rgb(200, 20, 20)")
            assert page.evaluate(SMALLEST_WHOLE_NAME, ".alarm .name") > 100
            assert alarm.bounding_box()["height"] > 900
            button(page, "Hide").click()
            expect(alarm).to_be_hidden()


def test_only_a_named_site_can_frame_the_page_and_there_the_token_works(page, serve):
    with WebServer() as named, WebServer() as other:
        sites = [f"http://localhost:{one.port}" for one in (named, other)]
        with serve(require_token=True, frame_origins=sites[:1]) as served, served.showing():
            event = served.keep("dog", NOON, sounds.hiss(1))
            for site in (named, other):
                frame = f'<iframe width=600 height=700 src="{served.url}/#history?event={event}">'
                site.content = frame.encode()
                site.start()
            page.goto(f"{sites[0]}/")
            framed = page.frame_locator("iframe")
            framed.get_by_label("Token").fill(token_of(served))
            framed.get_by_label("Token").press("Enter")
            expect(framed.locator(".player .figure")).to_contain_text("/ 0:01")
            with page.expect_download() as download:
                framed.get_by_role("link", name="Save").click()
            assert download.value.path().read_bytes().startswith(b"fLaC")
            blocked = page.context.new_page()
            with blocked.expect_console_message(lambda line: "frame-ancestors" in line.text):
                blocked.goto(f"{sites[1]}/")
            blocked.close()


def test_firefox_shows_each_view_and_plays_a_clip_from_its_last_half_second(serve):
    with serve() as served, served.showing(), firefox() as browser:
        event = served.keep("siren", datetime.now(UTC), sounds.hiss(3))

        def shows(selector, text):
            script = "return document.querySelector(arguments[0])?.textContent ?? ''"
            until(lambda: text in browser.execute_script(script, selector))

        browser.get(f"{served.url}/#history?event={event}")
        shows(".player .figure", "/ 0:03")
        browser.find_element("css selector", ".player input").send_keys("\ue010", "\ue012" * 3)
        position = "const {currentTime, seeking, error} = document.querySelector('audio');"
        position += "return !seeking && !error && currentTime"
        assert until(lambda: browser.execute_script(position)) == pytest.approx(2.7, abs=0.1)
        for view, selector, text in (
            ("history", ".line", "Siren"),
            ("teach", ".progress", "Catch it"),
            ("tune", ".tuned", "1 event"),
            ("live?projector=1", ".projector .now", "Nothing heard"),
        ):
            browser.get(f"{served.url}/#{view}")
            shows(selector, text)
