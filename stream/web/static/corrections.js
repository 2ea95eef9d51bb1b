// The corrections view: each one that is in force, its events, and its undo.

import { addressWith } from "./address.js";
import { get } from "./api.js";
import { openPreview } from "./correct.js";
import { el, empty, failure, fill, icon, notice } from "./dom.js";
import { onEdit } from "./edits.js";
import { feed } from "./feed.js";
import { labelName, labelTag, NOTHING } from "./sounds.js";
import { counted, dateAndTime, position, sentence } from "./words.js";

/** @type {View} */
export function correctionsView(_params, signal) {
  const list = el("section.card.rows", { tabindex: -1, "aria-label": "Corrections in force" });
  fill(list, empty("opening", "Loading…"));

  async function load() {
    try {
      /** @type {{corrections: Correction[], warning: string | null}} */
      const { corrections, warning } = await get("corrections", signal);
      const rows = corrections.length ? corrections.map(correctionRow) : [noCorrections()];
      fill(list, warning && notice(sentence(warning)), ...rows);
    } catch (error) {
      fill(list, failure(error));
    }
  }

  feed.addEventListener("setup", load, { signal }); // the model may have changed
  onEdit(load, signal);
  load();
  return { element: el("section", {}, el("div.toolbar", {}, el("h1", {}, "Corrections")), list) };
}

/** @param {Correction} correction */
function correctionRow({ id, label, mistaken, examples, made, events }) {
  const was = mistaken.filter((one) => one !== label).map(labelTag);
  const lead = el("span.faint", {}, was.length ? "was really" : "Taught");
  const now = label === NOTHING ? el("span.label", {}, "nothing") : labelTag(label);
  const facts = [made && dateAndTime(made), counted(examples, "example")].filter(Boolean);
  const links = events.map((event) =>
    el(
      "a.chip",
      { href: addressWith({ event: event.id }), "data-key": event.id },
      icon("play"),
      `${event.began ? dateAndTime(event.began) : position(event.time)} · ${event.source}`,
    ),
  );
  const undo = {
    onclick: () => openPreview("Undo this correction", { undo: id }),
    "data-key": id,
    "aria-description": labelName(label),
  };
  return el(
    "div.correction",
    {},
    el("span.change", {}, ...was, lead, now),
    el("span.when", {}, facts.join(" · ")),
    links.length > 0 && el("div.chips", {}, ...links),
    el("button", undo, "Undo"),
  );
}

function noCorrections() {
  return empty(
    "check",
    "No corrections",
    "When a sound is named wrongly, open it in the ",
    el("a", { href: "#history" }, "history"),
    " and say what it was. If it was missed, ",
    el("a", { href: "#teach" }, "teach it"),
    ".",
  );
}
