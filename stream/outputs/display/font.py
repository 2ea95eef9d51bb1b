"""Large letters, drawn with half blocks."""

import numpy as np

# Five rows for each letter, one octal digit a row; three pixels wide.
NARROW = {
    "A": "25755", "B": "65656", "C": "34443", "D": "65556", "E": "74647", "F": "74644",
    "G": "34553", "H": "55755", "I": "72227", "J": "11152", "K": "55655", "L": "44447",
    "O": "25552", "P": "65644", "Q": "25563", "R": "65655", "S": "34216", "T": "72222",
    "U": "55557", "V": "55552", "X": "55255", "Y": "55222", "Z": "71247", "0": "75557",
    "1": "26227", "2": "61247", "3": "61216", "4": "55711", "5": "74616", "6": "34757",
    "7": "71222", "8": "75757", "9": "75716", "-": "00700", "+": "02720", ".": "00002",
    "'": "22000", "!": "22202", "?": "61202", ",": "00024", "/": "11244", ":": "02020",
}  # fmt: skip
WIDE = {
    "M": ("10001", "11011", "10101", "10001", "10001"),
    "N": ("1001", "1101", "1011", "1001", "1001"),
    "W": ("10001", "10001", "10101", "11011", "10001"),
    " ": ("0",) * 5,
}
GLYPHS = WIDE | {
    letter: tuple(f"{int(digit):03b}" for digit in rows) for letter, rows in NARROW.items()
}


def large(text: str, scale: int) -> list[str] | None:
    """`text` in 3 * `scale` lines, or None if the font lacks one of its letters."""
    letters = text.upper().replace("_", " ")
    if not letters or not set(letters) <= GLYPHS.keys():
        return None
    rows = ["0".join(GLYPHS[letter][row] for letter in letters) for row in range(5)]
    pixels = np.array([[bit == "1" for bit in row] for row in [*rows, "0" * len(rows[0])]])
    pixels = pixels.repeat(scale, axis=0).repeat(scale, axis=1)
    return ["".join(" ▄▀█"[cell] for cell in row) for row in 2 * pixels[::2] + pixels[1::2]]
