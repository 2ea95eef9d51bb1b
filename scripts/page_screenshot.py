"""Makes docs/page.png from the demo: the live view on a desktop, and an event on a phone.

Run it from the checkout, as `python -m scripts.page_screenshot`. It takes a minute.
"""

import io
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import expect

from tests.rigs.commands import Listening
from tests.rigs.needs import ROOT
from tests.rigs.page import chromium, page_url

HEIGHT, MARGIN = 780, 24


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        Path(folder, "config.toml").write_text('web.folder = "."')
        with Listening("--demo", "--web", "0", cwd=folder) as listener:
            page = browser.new_page(locale="en-GB", reduced_motion="reduce")
            page.set_viewport_size({"width": 1060, "height": HEIGHT})
            page.goto(page_url(listener))
            listener.expect(2, 120, type="start", label="siren")
            page.wait_for_timeout(1500)
            desktop = page.screenshot()
            page.set_viewport_size({"width": 375, "height": HEIGHT})
            page.emulate_media(color_scheme="dark")
            page.get_by_role("link", name="History").click()
            page.locator("a.row", has_text="Knocking").last.click()
            expect(page.locator(".player .figure")).not_to_contain_text("/ 0:00")
            page.evaluate("scrollTo(0, 0); document.activeElement.blur()")
            phone = page.screenshot()
    left, right = (Image.open(io.BytesIO(png)) for png in (desktop, phone))
    both = Image.new("RGBA", (left.width + MARGIN + right.width, HEIGHT))
    both.paste(left, (0, 0))
    both.paste(right, (left.width + MARGIN, 0))
    both.save(ROOT / "docs" / "page.png", optimize=True)


if __name__ == "__main__":
    main()
