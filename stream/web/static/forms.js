// Fields, and controls that ask the listener for something.

import { fileAddress, linksAreLocked } from "./api.js";
import { openDialog } from "./dialog.js";
import { el, failure, fill, icon } from "./dom.js";

let fields = 0;

/**
 * @param {string} title
 * @param {HTMLElement} control
 */
export function field(title, control) {
  control.id ||= `field-${++fields}`;
  return el("div.field", {}, el("label", { for: control.id }, title), control);
}

/**
 * A checkbox or a radio button, with its words beside it.
 * @param {HTMLInputElement} input
 * @param {import("./dom.js").Child[]} words
 */
export function choice(input, ...words) {
  return el("label.choice", {}, input, el("span", {}, ...words));
}

/**
 * @param {HTMLSelectElement} select
 * @param {Iterable<readonly [string, string]>} options Each one's value and text.
 * @param {string} chosen
 */
export function setOptions(select, options, chosen = "") {
  const shown = [...options].map(([value, text]) =>
    el("option", { value, selected: value === chosen }, text),
  );
  return fill(select, ...shown);
}

/**
 * A handler for a click or a submission, which runs `work` and ignores further ones meanwhile.
 * The control is not disabled, since it would lose the focus.
 * @param {() => Promise<unknown>} work
 * @param {HTMLElement} [trouble] Where a failure is shown. By default it gets a dialog.
 */
export function action(work, trouble) {
  return async (/** @type {Event} */ event) => {
    event.preventDefault();
    const control = /** @type {HTMLElement} */ (event.currentTarget);
    if (control.classList.contains("busy")) return;
    control.classList.add("busy");
    if (trouble) fill(trouble);
    try {
      await work();
    } catch (error) {
      const place = trouble?.isConnected ? trouble : openDialog("That did not work").body;
      place.role = "alert";
      fill(place, failure(error)).scrollIntoView({ block: "nearest" });
    } finally {
      control.classList.remove("busy");
    }
  };
}

/**
 * A link that saves what a route answers.
 * @param {string} text
 * @param {string} name Of the file.
 * @param {string} path
 */
export function downloadLink(text, name, path) {
  const link = el("a.button", { href: `api/${path}`, download: name }, icon("download"), text);
  const fetchAndSave = action(async () => {
    const href = await fileAddress(String(link.getAttribute("href")).slice("api/".length));
    el("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
  link.addEventListener("click", (event) => linksAreLocked() && fetchAndSave(event));
  return link;
}

/**
 * Lays a slider over `picture`, for the keyboard and screen readers. A finger or a mouse may begin
 * anywhere on the picture, where an iPhone's own slider moves only by its thumb.
 * @param {HTMLElement} picture
 * @param {string} title
 * @param {(share: number) => void} move Is given a place from 0 to 1.
 */
export function scrubber(picture, title, move) {
  const slider = el("input", {
    type: "range",
    value: 0,
    "aria-label": title,
    oninput: () => move(slider.valueAsNumber / Number(slider.max)),
  });
  picture.classList.add("scrubbed");
  picture.append(slider);
  onDrag(picture, move);
  return slider;
}

/**
 * @param {HTMLElement} picture
 * @param {(share: number, from: number) => void} move Is given the pointer's place across the
 *   picture, and the place where it went down, each from 0 to 1.
 */
export function onDrag(picture, move) {
  let from = 0;
  const shareAt = (/** @type {PointerEvent} */ { clientX }) => {
    const { left, width } = picture.getBoundingClientRect();
    return Math.min(1, Math.max(0, (clientX - left) / width));
  };
  picture.addEventListener("pointerdown", (event) => {
    picture.setPointerCapture(event.pointerId);
    from = shareAt(event);
    move(from, from);
  });
  picture.addEventListener("pointermove", (event) => {
    if (picture.hasPointerCapture(event.pointerId)) move(shareAt(event), from);
  });
}
