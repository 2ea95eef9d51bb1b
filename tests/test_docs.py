"""The examples in the docs work as they are printed."""

import re
from pathlib import Path

import numpy as np
import pytest

from mclnn.stream.settings import load_settings
from mclnn.stream.stages.rules import rules_for
from tests.rigs import needs, sounds

SIREN = sounds.sound("siren", after=0)


def examples(page, language):
    found = re.findall(rf"```{language}\n(.*?)```", (needs.ROOT / page).read_text(), re.DOTALL)
    assert found
    return found


@pytest.mark.parametrize("page", ["README.md", "docs/listening.md"])
def test_the_python_examples_name_the_sound(page, capsys):
    sounds.save(Path("yard.wav"), SIREN)
    samples = np.repeat(SIREN, 3)
    exec(examples(page, "python")[0], {"samples": samples, "blocks": np.split(samples, 10)})
    assert "siren" in capsys.readouterr().out


@pytest.mark.parametrize("page", ["docs/listening.md", "docs/home-assistant.md"])
def test_the_settings_are_valid(model, page):
    Path("config.toml").write_text(examples(page, "toml")[0])
    settings = load_settings(Path("config.toml"), {})
    assert rules_for(settings, settings.sources[0], model.description)["dog"].watched


def test_every_link_between_pages_leads_to_a_file_and_a_heading():
    broken = []
    for page in [*needs.ROOT.glob("*.md"), *(needs.ROOT / "docs").glob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}
