import io

import pytest

from tests.rigs import needs

needs.module("matplotlib")

from fontTools.fontBuilder import FontBuilder  # noqa: E402
from fontTools.pens.ttGlyphPen import TTGlyphPen  # noqa: E402
from matplotlib import font_manager  # noqa: E402
from matplotlib.figure import Figure  # noqa: E402

from mclnn.model.common import fonts  # noqa: E402

DOG = "犬"


def font_with(letter, path):
    """It draws the letter as a solid triangle."""
    pen = TTGlyphPen(None)
    pen.moveTo((0, 0))
    pen.lineTo((500, 900))
    pen.lineTo((1000, 0))
    pen.closePath()
    glyphs = {".notdef": TTGlyphPen(None).glyph(), "letter": pen.glyph()}
    font = FontBuilder(1000)
    font.setupGlyphOrder(list(glyphs))
    font.setupCharacterMap({ord(letter): "letter"})
    font.setupGlyf(glyphs)
    font.setupHorizontalMetrics(dict.fromkeys(glyphs, (1000, 0)))
    font.setupHorizontalHeader(ascent=900, descent=-100)
    font.setupNameTable({"familyName": "Triangles", "styleName": "Regular", "psName": "Triangles"})
    font.setupOS2()
    font.setupPost()
    font.save(path)
    return str(path)


def drawn(text):
    with fonts.legible():
        figure = Figure((1, 1))
        figure.text(0.1, 0.1, text)
        figure.savefig(svg := io.StringIO(), format="svg")
    return svg.getvalue()


def test_a_label_is_drawn_as_it_is_in_an_installed_font_that_has_its_letters(monkeypatch, tmp_path):
    monkeypatch.setattr(fonts, "FAMILIES", ("DejaVu Sans", "Triangles"))
    with pytest.warns(UserWarning, match="missing from font"):
        drawn(DOG)
    font_manager.fontManager.addfont(font_with(DOG, tmp_path / "triangles.ttf"))
    assert 'id="Triangles' in drawn(f"$dog {DOG}$")
