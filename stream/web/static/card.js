// One source's card in the live view. CSS lays it out large, medium or small.

import { addressWith } from "./address.js";
import { cssShare, el, fillOnChange, icon } from "./dom.js";
import { feed } from "./feed.js";
import { fitText } from "./fit.js";
import { labelTag, urgency } from "./sounds.js";
import { LIVE_SECONDS } from "./spectrogram.js";
import { capitalised, counted, level, percent, sentence } from "./words.js";

const METER_FLOOR_DB = -80;
const MARK_NAME_EMS = 8; // a mark's name needs about this much room
const SOUNDING_VOTE = 0.1;
const MARK_LANES = 3;
const GLIDE_SECONDS = 1; // this much of the spectrogram lies hidden beyond its left edge
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

/** @typedef {"large" | "medium" | "small"} Size */

export class SourceCard {
  #state = el("span.state");
  #detail = el("span.detail");
  #level = el("span.figure");
  #meter = el("i");
  #now = el("div.now");
  #cause = el("p.cause");
  #marks = el("div.marks");
  #film = el("div.film");
  #votes = el("ol.votes", { "aria-label": "The running vote" });
  #shownEnd = 0;
  #nameSeconds = 0; // how much of the spectrogram a mark's name covers

  /**
   * @param {string} name
   * @param {Size} size
   * @param {boolean} projected Whether the current sounds' names fill the room that they are given.
   */
  constructor(name, size, projected = false) {
    this.size = size;
    this.projected = projected;
    const title = el("bdi", { title: name }, name);
    const link = size === "large" ? title : el("a", { href: addressWith({ source: name }) }, title);
    this.element = el(
      `article.card.source.${size}`,
      {},
      el("header", {}, el("h2", {}, link), this.#state, this.#detail),
      el("div.hearing", { "aria-live": size === "large" && "polite" }, this.#now, this.#cause),
      el("div.level", {}, el("span.bar", {}, this.#meter), this.#level),
      el("div.spectrogram", { role: "img", "aria-label": "Spectrogram" }, this.#film),
      this.#votes,
    );
    new ResizeObserver(([{ contentRect }]) => {
      const em = Number.parseFloat(getComputedStyle(this.#film).fontSize);
      this.#nameSeconds = (LIVE_SECONDS * MARK_NAME_EMS * em) / contentRect.width;
    }).observe(this.#film);
    if (projected) new ResizeObserver(() => this.#fit()).observe(this.#now);
  }

  #fit() {
    if (this.projected) fitText(this.#now);
  }

  /** @param {Source} source */
  show(source) {
    const { state, detail, clipping, dropped } = source;
    const labels = source.on.map(({ label }) => label).reverse();
    // An event stays on through a pause, so what sounds now comes first.
    const sounding = (/** @type {string} */ label) =>
      Number(source.votes.some(([one, vote]) => one === label && vote >= SOUNDING_VOTE));
    labels.sort((a, b) => sounding(b) - sounding(a) || urgency(b) - urgency(a));
    const muted = source.pauses.some(({ kind }) => kind === "mute") && state === "listening";
    this.element.dataset.state = state;
    this.element.classList.toggle(
      "alerting",
      labels.some((label) => feed.isAlert(label)),
    );
    fillOnChange(this.#state, [state, muted], () =>
      muted ? [icon("paused"), "Muted"] : [icon(state), capitalised(state)],
    );
    const facts = [
      state === "listening" && detail,
      dropped && `${counted(dropped, "sample")} lost`,
    ];
    const shownFacts = facts.filter(Boolean).join(" · ");
    fillOnChange(this.#detail, shownFacts, () => [shownFacts]);
    if (fillOnChange(this.#now, [state, labels], () => this.#headline(state, labels))) this.#fit();
    const clipped = clipping ? "It is clipping; lower the gain" : "";
    const cause = state === "lost" || state === "silent" ? detail : clipped;
    fillOnChange(this.#cause, cause, () => [cause && sentence(cause)]);
    this.#meter.style.width = cssShare(1 - source.level_db / METER_FLOOR_DB);
    this.#level.textContent = level(source.level_db);
    this.#showVotes(source, labels);
    this.#showSpectrogram(source);
  }

  /**
   * @param {Source["state"]} state
   * @param {string[]} labels
   */
  #headline(state, labels) {
    if (state !== "listening" && state !== "opening") {
      return [el("span.label", {}, icon(state), capitalised(state))];
    }
    if (labels.length) return labels.map(labelTag);
    return [el("span.faint", {}, state === "opening" ? "Opening…" : "Nothing heard")];
  }

  /**
   * @param {Source} source
   * @param {string[]} on
   */
  #showVotes(source, on) {
    const votes = source.votes.slice(0, { large: 5, medium: 3, small: 1 }[this.size]);
    // In a quiet room every vote is near zero, and their order would only flicker.
    const shown = votes.map(([label, vote]) => (vote >= 0.02 ? { label, vote } : null));
    fillOnChange(this.#votes, [shown, on], () =>
      shown.map((one, rank) => {
        const bar = el("i");
        bar.style.width = cssShare(one?.vote ?? 0);
        return el(
          one ? (on.includes(one.label) ? "li.on" : "li") : "li.blank",
          { "aria-hidden": !one && "true" },
          one ? labelTag(one.label) : el("span.faint", {}, rank ? " " : "No votes"),
          el("span.bar", {}, bar),
          el("span.figure", {}, one && percent(one.vote)),
        );
      }),
    );
  }

  /** @param {Source} source */
  #showSpectrogram(source) {
    const spectrogram = feed.spectrograms.get(source.name);
    if (!spectrogram) return;
    const { canvas, end } = spectrogram;
    if (canvas.parentNode !== this.#film) this.#film.replaceChildren(canvas, this.#marks);
    const marks = marksOf(source, end, this.#nameSeconds);
    fillOnChange(this.#marks, marks.length && [marks, end], () =>
      marks.flatMap(({ label, from, to, lane }) => {
        const alert = feed.isAlert(label) ? ".alert" : "";
        const [span, name] = [el(`div.span${alert}`), el(`div.mark${alert}`, {}, labelTag(label))];
        const left = 1 - Math.min(end - from, LIVE_SECONDS - GLIDE_SECONDS) / LIVE_SECONDS;
        span.style.right = cssShare((end - to) / LIVE_SECONDS);
        for (const part of [span, name]) {
          part.style.setProperty("--left", cssShare(left));
          part.style.setProperty("--lane", String(lane));
        }
        return [span, name];
      }),
    );
    // New columns come in steps. Gliding over each step makes the scrolling smooth.
    const step = end - this.#shownEnd;
    this.#shownEnd = end;
    if (step > 0 && step <= GLIDE_SECONDS && this.size !== "small" && !stillness.matches) {
      const translate = [cssShare(step / LIVE_SECONDS), "0"];
      this.#film.animate({ translate }, { duration: 1000 * step, composite: "add" });
    }
  }
}

/**
 * The source's sounds that the spectrogram shows, each in the first lane that has room for it.
 * @param {Source} source
 * @param {number} end Seconds into the source.
 * @param {number} nameSeconds
 */
function marksOf(source, end, nameSeconds) {
  const spans = source.on
    .filter(({ id }) => feed.sounds.get(id)?.duration === undefined) // an `end` may come first
    .map(({ label, time }) => ({ label, from: time, to: end }));
  for (const { source: name, label, time, duration } of feed.sounds.values()) {
    const inSight = time > end - LIVE_SECONDS + GLIDE_SECONDS && time <= source.seconds + 1;
    if (name === source.name && typeof duration === "number" && inSight) {
      spans.push({ label, from: time - duration, to: time });
    }
  }
  const freeFrom = Array(MARK_LANES).fill(-Infinity);
  return spans
    .sort((a, b) => a.from - b.from)
    .map((span) => {
      const nameFrom = Math.min(span.from, end - nameSeconds); // a name never leaves by the right
      const lane = Math.max(
        0,
        freeFrom.findIndex((time) => time <= nameFrom),
      );
      freeFrom[lane] = Math.max(span.to, span.from + nameSeconds);
      return { ...span, lane };
    });
}
