// The corrections view: each one that is in force, and its undo.

import { get } from "./api.js";
import { openPreview } from "./correct.js";
import { el, empty, fill, notice } from "./dom.js";
import { feed } from "./feed.js";
import { labelTag } from "./sounds.js";
import { counted, dateAndTime, NOTHING, sentence } from "./words.js";

/** @type {View} */
export function correctionsView(_params, signal) {
  const list = el("section.card.rows", {}, empty("opening", "Loading…"));

  async function load() {
    try {
      /** @type {{corrections: Correction[], warning: string | null}} */
      const { corrections, warning } = await get("corrections", signal);
      const rows = corrections.length ? corrections.map(row) : [noCorrections()];
      fill(list, warning && notice(`${warning}.`), ...rows);
    } catch (error) {
      fill(list, notice(sentence(error), "bad"));
    }
  }

  /** @param {Correction} correction */
  function row({ id, label, mistaken, examples, made }) {
    const was = mistaken.filter((one) => one !== label).map(labelTag);
    const lead = el("span.faint", {}, was.length ? "was really" : "Taught");
    const now = label === NOTHING ? el("span.label", {}, "nothing") : labelTag(label);
    const facts = [made && dateAndTime(made), counted(examples, "example")].filter(Boolean);
    const undo = () => openPreview("Undo this correction", { undo: id }, load);
    return el(
      "div.correction",
      {},
      el("span.change", {}, ...was, lead, now),
      el("span.when", {}, facts.join(" · ")),
      el("button", { onclick: undo }, "Undo"),
    );
  }

  feed.addEventListener("setup", load, { signal }); // the model may have changed
  load();
  return el("section", {}, el("div.toolbar", {}, el("h1", {}, "Corrections")), list);
}

function noCorrections() {
  return empty(
    "check",
    "No corrections",
    "When a sound is named wrongly, open it in the ",
    el("a", { href: "#history" }, "history"),
    " and say what it was. To teach a new sound, tick three or more events of it.",
  );
}
