// The live view: one source large, or all of them in a grid, and the latest sounds.

import { addressWith } from "./address.js";
import { SourceCard } from "./card.js";
import { el, empty, fill, fillOnChange, icon } from "./dom.js";
import { feed } from "./feed.js";
import { soundRow } from "./sounds.js";

const FEW_SOURCES = 6; // more than this get small cards
const RECENT_SOUNDS = 10;

/** @type {View} */
export function liveView(params, signal) {
  const chosen = params.get("source") ?? "";
  const projector = params.has("projector");
  const grid = el("div.sources");
  const recent = el("div.rows");
  /** @type {SourceCard[]} */
  let cards = [];

  function update() {
    const sources = feed.sources.filter(({ name }) => !chosen || name === chosen);
    const size =
      sources.length === 1 ? "large" : sources.length <= FEW_SOURCES ? "medium" : "small";
    grid.dataset.size = size;
    fillOnChange(grid, [sources.map(({ name }) => name), feed.status === "live"], () => {
      cards = sources.map(({ name }) => new SourceCard(name, size));
      return cards.length ? cards.map(({ element }) => element) : [noSources(chosen)];
    });
    for (const [index, source] of sources.entries()) cards[index].show(source);
    showRecent(recent, chosen);
  }

  feed.focusOn(chosen);
  feed.addEventListener("change", update, { signal });
  update();
  const leave = () => location.assign(addressWith({ projector: "" }));
  if (projector) addEventListener("keydown", ({ key }) => key === "Escape" && leave(), { signal });

  const all = el(
    "a.button.plain",
    { href: addressWith({ source: "" }) },
    icon("back"),
    "All sources",
  );
  const toggle = el(
    "a.button.projector-toggle",
    { href: addressWith({ projector: projector ? "" : "1" }) },
    icon(projector ? "close" : "expand"),
    projector ? "Leave" : "Projector",
  );
  return el(
    projector ? "section.live.projector" : "section.live",
    {},
    el("div.toolbar", {}, chosen ? all : el("h1", {}, "Live"), toggle),
    grid,
    el("section.card.recent", {}, el("h2", {}, "Latest sounds"), recent),
  );
}

/** @param {string} chosen */
function noSources(chosen) {
  if (feed.status !== "live") return empty("opening", "Waiting for the listener");
  if (chosen) return empty("lost", "No such source", `“${chosen}” is not being listened to.`);
  return empty("silent", "No source is open", "Add one to the settings, and it appears here.");
}

/**
 * @param {HTMLElement} list
 * @param {string} chosen
 */
function showRecent(list, chosen) {
  const sounds = [...feed.sounds.values()].filter(({ source }) => !chosen || source === chosen);
  const shown = sounds.slice(-RECENT_SOUNDS).reverse();
  const focused = list.querySelector(":focus")?.getAttribute("data-id");
  fillOnChange(list, shown, () => shown.map(soundRow));
  if (!list.childElementCount) {
    const help = "Sounds appear here as they are heard. Open one to play it, or to correct it.";
    fill(list, empty("listening", "Nothing yet", help));
  }
  if (focused) [...list.querySelectorAll("a")].find((row) => row.dataset.id === focused)?.focus();
}
