// Building elements. Text only ever enters the page as text nodes, never as markup.

import { sentence } from "./words.js";

/** @typedef {Node | string | false | null | undefined} Child */

/**
 * An element. `what` is its tag, followed by any classes: "button.primary".
 * Attributes that are false or undefined are left out, and a function is an event's handler.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag | `${Tag}.${string}`} what
 * @param {Record<string, string | number | boolean | undefined | ((event: any) => void)>} attributes
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(what, attributes = {}, ...children) {
  const [tag, ...classes] = what.split(".");
  const element = document.createElement(/** @type {Tag} */ (tag));
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice("on".length), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value !== undefined) element.setAttribute(name, String(value));
  }
  return fill(element, ...children);
}

/**
 * Replaces an element's children. The keyboard keeps its place: see `refocus`.
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  const focused = parent.querySelector(":focus");
  const shown = children.flatMap((child) => child || []);
  parent.replaceChildren(...shown.map((one) => (typeof one === "string" ? inOrder(one) : one)));
  if (focused) refocus(focused, parent);
  return parent;
}

/** @param {string} text A character that would reorder its neighbours is spelled out. */
function inOrder(text) {
  const spelled = (/** @type {string} */ control) => `\\u${control.charCodeAt(0).toString(16)}`;
  return text.replace(/[\u202a-\u202e\u2066-\u2069]/g, spelled);
}

/**
 * Gives the focus back to `control`. If that has gone, the focus goes to the control with the same
 * `data-key`, or else to the nearest region around `parent` that can take it.
 * @param {Element} control
 * @param {Element} parent
 */
export function refocus(control, parent) {
  const key = control.getAttribute("data-key");
  const twin = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  const target = control.isConnected ? control : twin || parent.closest("[tabindex]");
  /** @type {HTMLElement} */ (target ?? byId("view")).focus({ preventScroll: true });
}

/** @type {WeakMap<Element, string>} */
const filledFrom = new WeakMap();

/**
 * Like `fill`, but only if `state` differs from last time. It says whether it did.
 * @param {Element} parent
 * @param {unknown} state
 * @param {() => Child[]} build
 */
export function fillOnChange(parent, state, build) {
  const key = JSON.stringify(state);
  if (filledFrom.get(parent) === key) return false;
  filledFrom.set(parent, key);
  fill(parent, ...build());
  return true;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {number} share From 0 to 1; anything beyond is cut off. */
export function cssShare(share) {
  return `${(100 * Math.min(1, Math.max(0, share))).toFixed(2)}%`;
}

// Each is drawn as one stroke on a 24 by 24 grid.
const ICONS = {
  alert: "M5 17h14l-2-3v-4a5 5 0 0 0-10 0v4zM10 20.5h4",
  back: "M14 6l-6 6 6 6",
  check: "M5 12.5l4.5 4.5L19 7.5",
  close: "M6 6l12 12M18 6L6 18",
  delete: "M5 7h14M10 7V4.5h4V7M7 7l.8 13h8.4L17 7",
  download: "M12 4v11M7.5 11l4.5 4.5 4.5-4.5M5 20h14",
  expand: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  kept: "M7 4h10v16l-5-4-5 4z",
  listening: "M4 10.5v3M8 7.5v9M12 4v16M16 8.5v7M20 11v2",
  lock: "M6 11h12v9H6zM8.5 11V8a3.5 3.5 0 0 1 7 0v3",
  lost: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M9 9l6 6M15 9l-6 6",
  opening: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 7v5l3 2",
  pause: "M8.5 6v12M15.5 6v12",
  paused: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M10 9v6M14 9v6",
  play: "M8 5.5v13l10.5-6.5z",
  silent: "M3.5 9.5v5h3.5l4.5 4v-13L7 9.5zM16 9.5l5 5M21 9.5l-5 5",
  warning: "M12 4L2.5 20h19zM12 10v4.5M12 17.2v.1",
};

/** @typedef {keyof typeof ICONS} IconName */

/**
 * A decoration: the words beside it must say the same.
 * @param {IconName} name
 */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", ICONS[name]);
  return svg;
}

/**
 * What stands where there is nothing to show.
 * @param {IconName} symbol
 * @param {string} heading
 * @param {Child[]} help
 */
export function empty(symbol, heading, ...help) {
  return el("div.empty", {}, icon(symbol), el("strong", {}, heading), el("p", {}, ...help));
}

/**
 * @param {string} text
 * @param {"warn" | "bad"} tone
 */
export function notice(text, tone = "warn") {
  return el(`p.notice.${tone}`, {}, icon("warning"), el("span", {}, text));
}

/** @param {unknown} error */
export function failure(error) {
  return notice(sentence(error), "bad");
}

let toastTimer = 0;

/** @param {string} text Shown for a few seconds, at the foot of the page. */
export function toast(text) {
  fill(byId("toast"), el("p", {}, icon("check"), text));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(byId("toast")), 6000);
}
