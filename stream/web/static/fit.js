// Text as large as its box allows.

const SMALLEST_PIXELS = 8;

/**
 * Gives `box` the largest font in which its text fits, wrapping only between words.
 * @param {HTMLElement} box Its size must not depend on its text.
 */
export function fitText(box) {
  let [fits, tooLarge] = [SMALLEST_PIXELS, Math.max(SMALLEST_PIXELS, box.clientHeight)];
  while (tooLarge - fits > 1 + fits / 30) {
    const size = (fits + tooLarge) / 2;
    box.style.fontSize = `${size}px`;
    if (box.scrollWidth > box.clientWidth || box.scrollHeight > box.clientHeight) tooLarge = size;
    else fits = size;
  }
  box.style.fontSize = `${fits}px`;
}
