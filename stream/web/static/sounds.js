// A label, and a sound's row in a list: the same wherever they appear.

import { addressWith } from "./address.js";
import { el, icon } from "./dom.js";
import { feed } from "./feed.js";
import { capitalised, clockTime, length, percent, position } from "./words.js";

/** The label of "this was nothing". */
export const NOTHING = "background";
/** The label of a loud sound that the model could not name. */
export const UNKNOWN = "unknown_sound";
const SEVERITIES = ["low", "normal", "high", "critical"];

/** @param {string} label Its name for people. An older model's label is only tidied. */
export function labelName(label) {
  if (label === NOTHING) return "Nothing";
  const { names } = feed.setup;
  return Object.hasOwn(names, label) ? names[label] : capitalised(label.replaceAll("_", " "));
}

/** @param {string[]} labels */
export function sortedByName(labels) {
  return [...labels].sort((a, b) => labelName(a).localeCompare(labelName(b)));
}

/** @param {string} label 0 for an ordinary label, and more for an alert the more severe it is. */
export function urgency(label) {
  return feed.isAlert(label) ? 1 + SEVERITIES.indexOf(feed.setup.severities[label]) : 0;
}

/** @param {string} label An alert label gets a bell as well as a colour. */
export function labelTag(label) {
  const alert = feed.isAlert(label);
  return el(
    alert ? "span.label.alert" : "span.label",
    {},
    alert && icon("alert"),
    alert && el("span.unseen", {}, "Alert: "),
    el("bdi", {}, labelName(label)),
  );
}

/**
 * @param {string} label
 * @param {string} heardAs
 */
export function correctionMark(label, heardAs) {
  if (heardAs === UNKNOWN) return "named by you";
  return label === heardAs ? "confirmed" : `corrected from “${labelName(heardAs)}”`;
}

/** @param {Sound} sound An unknown sound has no score. */
export function scoreOf({ score }) {
  return score ? percent(score) : "–";
}

/**
 * A link that opens the sound's dialog.
 * @param {Sound & Partial<StoredEvent>} sound
 */
export function soundRow(sound) {
  const unended = sound.state === "unfinished" ? "cut off" : "going on";
  const lasted = typeof sound.duration === "number" ? length(sound.duration) : unended;
  return el(
    "a.row",
    { href: addressWith({ event: sound.id }), "data-key": sound.id },
    el("span.when", {}, sound.began ? clockTime(sound.began) : `at ${position(sound.time)}`),
    el(
      "span.what",
      {},
      labelTag(sound.label),
      sound.heard_as && el("span.badge", {}, correctionMark(sound.label, sound.heard_as)),
      sound.kept && el("span.badge", {}, icon("kept"), "kept"),
    ),
    el("bdi.where", {}, sound.source),
    el("span.lasted", {}, lasted),
    el("span.score", { title: "How sure the model was" }, scoreOf(sound)),
    el(
      "span.clip",
      { title: sound.why_no_clip ?? undefined },
      sound.clip && icon("play"),
      sound.clip && el("span.unseen", {}, "has a clip"),
    ),
  );
}
