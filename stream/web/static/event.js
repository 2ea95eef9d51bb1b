// An event's dialog: what was heard, its clip, and the ways to correct, keep and delete it.

import { get, Refusal, sleep } from "./api.js";
import { correctionButtons, undoCorrectionOf } from "./correct.js";
import { openDialog } from "./dialog.js";
import { el, empty, failure, fill, fillOnChange, icon } from "./dom.js";
import { confirmDeletion, keep, queryOfIds } from "./edits.js";
import { feed } from "./feed.js";
import { action, choice, downloadLink, scrubber } from "./forms.js";
import { Player } from "./player.js";
import { correctionMark, labelTag, scoreOf, UNKNOWN } from "./sounds.js";
import { clockTime, dayName, length, level, position, sentence } from "./words.js";

const JUST_BEGUN_TRIES = 5; // a sound that has only just begun takes a moment to reach the history

/**
 * Opens the dialog, and follows the event until it has ended.
 * @param {string} id
 * @param {{readOnly?: boolean}} options
 */
export function openEvent(id, { readOnly = false } = {}) {
  const { dialog, heading, body } = openDialog("Event");

  async function follow() {
    for (let tries = 1; dialog.open; tries++) {
      try {
        /** @type {StoredEvent} */
        const event = await get(`events/${encodeURIComponent(id)}`);
        fill(heading, labelTag(event.label));
        if (fillOnChange(body, event, () => contents(event, dialog, readOnly))) {
          /** @type {HTMLElement | null} */ (body.querySelector(".play"))?.focus();
        }
        if (event.state !== "on") return;
      } catch (error) {
        const missing = error instanceof Refusal && error.status === 404;
        if (!(missing && feed.sounds.has(id) && tries < JUST_BEGUN_TRIES)) {
          fill(body, failure(error)).role = "alert";
          return;
        }
      }
      await sleep(1);
    }
  }

  follow();
  return dialog;
}

/**
 * @param {StoredEvent} event
 * @param {HTMLDialogElement} dialog
 * @param {boolean} readOnly
 */
function contents(event, dialog, readOnly) {
  const { began, duration } = event;
  const facts = Object.entries({
    When: began ? `${dayName(began)}, ${clockTime(began)}` : `${position(event.time)} in`,
    Source: event.source,
    Lasted: typeof duration === "number" ? length(duration) : "–",
    Score: scoreOf(event),
    Level: level(event.level_db),
  }).map(([term, value]) => el("div", {}, el("dt", {}, term), el("dd", {}, value)));
  const table = el("dl.facts", {}, ...facts);
  if (event.state === "on") {
    return [table, empty("listening", "Still going on", "Its clip comes when the sound ends.")];
  }
  const clip = event.clip
    ? clipPlayer(event, dialog)
    : empty("silent", "No clip", event.why_no_clip);
  return readOnly ? [table, clip] : [table, clip, correcting(event), owning(event)];
}

/**
 * @param {StoredEvent} event
 * @param {HTMLDialogElement} dialog
 */
function clipPlayer(event, dialog) {
  const route = `events/${encodeURIComponent(event.id)}`;
  const player = new Player(route);
  const slider = scrubber(player.picture, "Position in the clip", (share) =>
    player.seek(share * player.seconds),
  );
  slider.step = "0.1";
  player.onMove = (seconds) => {
    slider.max = String(player.seconds);
    slider.valueAsNumber = seconds;
    slider.ariaValueText = `${seconds.toFixed(1)} of ${player.seconds.toFixed(1)} seconds`;
  };
  dialog.addEventListener("close", () => player.close());
  const save = downloadLink("Save", `${event.id}.flac`, `${route}/clip`);
  const controls = el("div.toolbar", {}, player.button, player.clock, save);
  return el("div.player.stack", {}, player.picture, controls, player.trouble);
}

/** @param {StoredEvent} event */
function correcting(event) {
  const [nothing, something] = correctionButtons([event.id]);
  if (event.heard_as) {
    const mark = sentence(correctionMark(event.label, event.heard_as));
    const undo = el("button", { onclick: action(() => undoCorrectionOf(event.id)) }, "Undo");
    return el("footer", {}, el("span", {}, mark), undo, fill(something, "Change…"));
  }
  if (event.label === UNKNOWN) {
    const question = "Do you know this sound?";
    return el("footer", {}, el("span", {}, question), fill(something, "Name it…"));
  }
  return el("footer", {}, el("span", {}, "Was that wrong?"), nothing, something);
}

/** @param {StoredEvent} event */
function owning({ id, kept }) {
  const box = el("input", { type: "checkbox", checked: kept });
  let stored = kept;
  const store = action(async () => {
    try {
      while (stored !== box.checked) {
        const wanted = box.checked; // it may be ticked again before the answer comes
        await keep([id], wanted);
        stored = wanted;
      }
    } finally {
      box.checked = stored;
    }
  });
  box.addEventListener("change", store);
  const remove = action(() => confirmDeletion(queryOfIds([id])));
  return el(
    "div.toolbar.owning",
    {},
    choice(box, "Keep it for good"),
    el("button.plain", { onclick: remove }, icon("delete"), "Delete…"),
  );
}
