// An event's dialog: what was heard, its clip, and the way to correct it.

import { get, pause, Refusal } from "./api.js";
import { correctionButtons } from "./correct.js";
import { cssShare, el, empty, fill, fillOnChange, icon, notice, openDialog } from "./dom.js";
import { feed } from "./feed.js";
import { labelTag } from "./sounds.js";
import { paint } from "./spectrogram.js";
import { clockTime, dayName, length, level, percent, position, sentence } from "./words.js";

/**
 * Opens the dialog, and follows the event until it has ended.
 * @param {string} id
 */
export function openEvent(id) {
  const { dialog, heading, body } = openDialog("Event");

  async function follow() {
    while (dialog.open) {
      try {
        /** @type {StoredEvent} */
        const event = await get(`events/${encodeURIComponent(id)}`);
        fill(heading, labelTag(event.label));
        fillOnChange(body, event, () => contents(event, () => dialog.close()));
        body.querySelector("button")?.focus();
        if (event.state !== "on") return;
      } catch (error) {
        // A sound that has only just begun takes a moment to reach the history.
        if (!(error instanceof Refusal && error.status === 404 && feed.sounds.has(id))) {
          fill(body, notice(sentence(error), "bad"));
          return;
        }
      }
      await pause(1);
    }
  }

  follow();
  return dialog;
}

/**
 * @param {StoredEvent} event
 * @param {() => void} close
 */
function contents(event, close) {
  const { began, duration } = event;
  const facts = Object.entries({
    When: began ? `${dayName(began)}, ${clockTime(began)}` : `${position(event.time)} in`,
    Source: event.source,
    Lasted: typeof duration === "number" ? length(duration) : "–",
    Score: percent(event.score),
    Level: level(event.level_db),
  }).map(([term, value]) => el("div", {}, el("dt", {}, term), el("dd", {}, value)));
  const table = el("dl.facts", {}, ...facts);
  if (event.state === "on") {
    return [table, empty("listening", "Still going on", "Its clip comes when the sound ends.")];
  }
  if (!event.clip) {
    const why = `${sentence(event.why_no_clip)} Without a clip, it cannot be corrected.`;
    return [table, empty("silent", "No clip", why)];
  }
  const buttons = correctionButtons([event.id], close);
  const footer = el("footer", {}, el("span", {}, "Was that wrong?"), ...buttons);
  return [table, player(event.id, event.clip), footer];
}

/**
 * The clip's spectrogram, which is also its slider, above a play button.
 * @param {string} id
 * @param {string} clip
 */
function player(id, clip) {
  const canvas = el("canvas");
  const playhead = el("i.playhead");
  const time = el("span.figure");
  const trouble = el("div");
  const audio = el("audio", { src: clip, preload: "auto" });
  const button = el("button.primary", {
    onclick: () => (audio.paused ? audio.play().catch(complain) : audio.pause()),
  });
  const slider = el("input", {
    type: "range",
    max: 0,
    step: 0.1,
    value: 0,
    "aria-label": "Position in the clip",
    oninput: () => {
      audio.currentTime = slider.valueAsNumber;
      show();
    },
  });

  function complain() {
    if (audio.error) fill(trouble, notice("The clip could not be played.", "bad"));
  }

  function show() {
    const { paused, currentTime } = audio;
    const seconds = Number(slider.max);
    fillOnChange(button, paused, () => [
      icon(paused ? "play" : "pause"),
      paused ? "Play" : "Pause",
    ]);
    slider.valueAsNumber = currentTime;
    playhead.style.left = cssShare(seconds && currentTime / seconds);
    time.textContent = `${position(currentTime)} / ${position(seconds)}`;
  }

  function showEachFrame() {
    show();
    if (!audio.paused) requestAnimationFrame(showEachFrame);
  }

  audio.addEventListener("play", showEachFrame);
  audio.addEventListener("error", complain);
  get(`events/${encodeURIComponent(id)}/spectrogram`).then(
    (spectrogram) => {
      paint(canvas, spectrogram);
      slider.max = spectrogram.seconds;
      show();
    },
    (error) => fill(trouble, notice(sentence(error), "bad")),
  );
  show();
  const save = el(
    "a.button.plain",
    { href: clip, download: `${id}.flac` },
    icon("download"),
    "Save",
  );
  return el(
    "div.player.stack",
    {},
    el("div.spectrogram", {}, canvas, playhead, slider),
    el("div.toolbar", {}, button, time, save, audio),
    trouble,
  );
}
