// The live view: one source large, or all of them in a grid, and the latest sounds.

import { addressWith } from "./address.js";
import { SourceCard } from "./card.js";
import { el, empty, fillOnChange, icon } from "./dom.js";
import { feed } from "./feed.js";
import { projector } from "./projector.js";
import { soundRow } from "./sounds.js";

const FEW_SOURCES = 6; // more than this get small cards
const RECENT_SOUNDS = 10;

/** @type {View} */
export function liveView(params, signal) {
  const chosen = params.get("source") ?? "";
  const projected = params.has("projector");
  const grid = el("div.sources");
  const recent = el("div.rows", { tabindex: -1 });
  const chosenSources = () => feed.sources.filter(({ name }) => !chosen || name === chosen);
  /** @type {SourceCard[]} */
  let cards = [];

  function update() {
    const sources = chosenSources();
    const size =
      sources.length === 1 ? "large" : sources.length <= FEW_SOURCES ? "medium" : "small";
    grid.dataset.size = size;
    fillOnChange(grid, [sources.map(({ name }) => name), feed.status === "live"], () => {
      cards = sources.map(({ name }) => new SourceCard(name, size, projected));
      return cards.length ? cards.map(({ element }) => element) : [noSources(chosen)];
    });
    for (const [index, source] of sources.entries()) cards[index].show(source);
    if (!projected) showRecent(recent, chosen);
  }

  feed.focusOn(chosen);
  feed.addEventListener("change", update, { signal });
  update();
  if (projected) return { element: projector(grid, chosenSources, signal) };

  const all = el(
    "a.button.plain",
    { href: addressWith({ source: "" }) },
    icon("back"),
    "All sources",
  );
  const project = el(
    "a.button",
    { href: addressWith({ projector: "1" }), "data-key": "projector" },
    icon("expand"),
    "Projector",
  );
  const heading = el(chosen ? "h1.unseen" : "h1", {}, "Live");
  const element = el(
    "section.live",
    {},
    el("div.toolbar", {}, chosen && all, heading, project),
    grid,
    el("section.card.recent", {}, el("h2", {}, "Latest sounds"), recent),
  );
  return { element };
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
  const shown = [...feed.sounds.values()]
    .filter(({ id, source }) => (!chosen || source === chosen) && feed.amended[id] !== null)
    .slice(-RECENT_SOUNDS)
    .reverse()
    .map((sound) => ({ ...sound, source: shortName(sound.source), ...feed.amended[sound.id] }));
  const help = "Sounds appear here as they are heard. Open one to play it, or to correct it.";
  fillOnChange(list, shown, () =>
    shown.length ? shown.map(soundRow) : [empty("listening", "Nothing yet", help)],
  );
}

/** @param {string} source A recording is named by its folder and its file, as in the history. */
function shortName(source) {
  const live = feed.sources.some(({ name }) => name === source) || source.includes("://");
  return live ? source : source.split(/[/\\]/).slice(-2).join("/");
}
