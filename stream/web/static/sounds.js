// A label, and a sound's row in a list: the same wherever they appear.

import { addressWith } from "./address.js";
import { el, icon } from "./dom.js";
import { feed } from "./feed.js";
import { clockTime, labelName, length, percent, position } from "./words.js";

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
 * A link that opens the sound's dialog.
 * @param {Sound & Partial<StoredEvent>} sound
 */
export function soundRow(sound) {
  const unended = sound.state === "unfinished" ? "cut off" : "going on";
  const lasted = typeof sound.duration === "number" ? length(sound.duration) : unended;
  return el(
    "a.row",
    { href: addressWith({ event: sound.id }), "data-id": sound.id },
    el("span.when", {}, sound.began ? clockTime(sound.began) : `at ${position(sound.time)}`),
    labelTag(sound.label),
    el("bdi.where", {}, sound.source),
    el("span.lasted", {}, lasted),
    el("span.score", { title: "How sure the model was" }, percent(sound.score)),
    el(
      "span.clip",
      { title: sound.why_no_clip ?? undefined },
      sound.clip && icon("play"),
      sound.clip && el("span.unseen", {}, "has a clip"),
    ),
  );
}
