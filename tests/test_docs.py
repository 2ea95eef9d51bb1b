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
    exec(examples(page, "python")[0], {"blocks": np.split(np.repeat(SIREN, 3), 10)})
    assert "siren" in capsys.readouterr().out


@pytest.mark.parametrize("page", ["docs/listening.md", "docs/home-assistant.md"])
def test_the_settings_are_valid(model, page):
    Path("config.toml").write_text(examples(page, "toml")[0])
    settings = load_settings(Path("config.toml"), {})
    assert rules_for(settings, settings.sources[0], model.description)["dog"].watched
