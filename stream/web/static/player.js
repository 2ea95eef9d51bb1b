// Plays audio beneath its spectrogram. The listener sends it as WAV, at a normal loudness.

import { fileAddress, get } from "./api.js";
import { cssShare, el, failure, fill, fillOnChange, icon } from "./dom.js";
import { paint } from "./spectrogram.js";
import { position } from "./words.js";

export class Player {
  picture = el("div.spectrogram");
  button = el("button.primary.play", { type: "button", onclick: () => this.#toggle() });
  trouble = el("div", { role: "alert" });
  audio = el("audio", { preload: "auto" });
  clock = el("span.figure");
  seconds = 0;
  /** @type {[number, number]} The part that is played, in seconds. */
  part = [0, Number.POSITIVE_INFINITY];
  /** @type {(seconds: number) => void} */
  onMove = () => {};
  #playhead = el("i.playhead");

  /** @param {string} route It must have `/audio` and `/spectrogram` beneath it. */
  constructor(route) {
    const canvas = el("canvas");
    fill(this.picture, canvas, this.#playhead, this.audio);
    const complain = (/** @type {unknown} */ error) => fill(this.trouble, failure(error));
    this.audio.addEventListener("play", () => this.#followEachFrame());
    this.audio.addEventListener("pause", () => this.#show());
    this.audio.addEventListener("error", () => complain("the audio could not be played"));
    /** @type {Promise<Spectrogram | undefined>} */
    this.loaded = Promise.all([get(`${route}/spectrogram`), fileAddress(`${route}/audio`)]).then(
      ([spectrogram, address]) => {
        paint(canvas, spectrogram);
        this.seconds = spectrogram.seconds;
        this.audio.src = address;
        this.#show();
        return spectrogram;
      },
      (error) => void complain(error),
    );
    this.#show();
  }

  /** @param {number} seconds */
  seek(seconds) {
    this.audio.currentTime = seconds;
    this.#show();
  }

  /** Stops it, and frees its memory. */
  close() {
    this.audio.pause();
    this.loaded.then(() => URL.revokeObjectURL(this.audio.src));
  }

  async #toggle() {
    if (!this.audio.paused) return this.audio.pause();
    if (!this.audio.src) await this.loaded; // an iPhone plays only straight from a tap
    const [from, to] = this.part;
    const now = this.audio.currentTime;
    if (now < from || now > Math.min(to, this.seconds) - 0.05) this.seek(from);
    this.audio.play().catch(() => {}); // a real fault comes as the "error" event
  }

  #followEachFrame() {
    if (this.audio.currentTime >= this.part[1]) this.audio.pause();
    this.#show();
    if (!this.audio.paused) requestAnimationFrame(() => this.#followEachFrame());
  }

  #show() {
    const { paused, currentTime } = this.audio;
    fillOnChange(this.button, paused, () => [
      icon(paused ? "play" : "pause"),
      paused ? "Play" : "Pause",
    ]);
    this.#playhead.style.left = cssShare(this.seconds && currentTime / this.seconds);
    this.clock.textContent = `${position(currentTime)} / ${position(this.seconds)}`;
    this.onMove(currentTime);
  }
}
