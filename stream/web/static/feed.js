// The live feed: one connection for the whole page, and all that it has said.

import { Refusal, request, sleep } from "./api.js";
import { ScrollingSpectrogram } from "./spectrogram.js";

const RETRY_SECONDS = 1;
const OVERDUE_SECONDS = 8; // frames come at least once a second, even from a silent source
const KEPT_SOUNDS = 200;

/**
 * Sends "change" when anything below has changed, "setup" for a new `setup`, and "sound" when
 * a sound starts.
 */
class Feed extends EventTarget {
  /** @type {"connecting" | "live" | "hidden" | "stopped" | "unreachable" | "locked" | "refused"} */
  status = "connecting";
  refusal = "";
  /** @type {Setup} */
  setup = { model: "", labels: [], alert_labels: [], names: {}, severities: {} };
  /** @type {string | null} Why the listener did not take up the latest change to its files. */
  refusedReload = null;
  /** @type {Source[]} */
  sources = [];
  /** @type {Map<string, Sound>} The latest line of each recent sound, oldest first, by id. */
  sounds = new Map();
  /** @type {Record<string, Partial<StoredEvent> | null>} Recent sounds since corrected or deleted. */
  amended = {};
  /** @type {Map<string, ScrollingSpectrogram>} By source. They go on while another view shows. */
  spectrograms = new Map();
  #focus = "";
  #connection = new AbortController();

  /** @param {string} label */
  isAlert(label) {
    return this.setup.alert_labels.includes(label);
  }

  /** @param {string} source The one whose spectrogram is wanted in full, or "". */
  focusOn(source) {
    if (source === this.#focus) return;
    this.#focus = source;
    this.connect();
  }

  /** Connects afresh, and keeps trying. A hidden tab lets go, so that it costs nothing. */
  async connect() {
    this.#connection.abort();
    this.#connection = new AbortController();
    const { signal } = this.#connection;
    if (document.hidden && this.status === "live") {
      this.status = "hidden";
      this.dispatchEvent(new Event("change"));
    }
    while (!signal.aborted && !document.hidden) {
      const failure = await this.#listen(signal).catch((error) => error);
      if (signal.aborted) return;
      if (failure instanceof Refusal) {
        this.refusal = failure.message;
        this.status = failure.status === 401 ? "locked" : "refused";
      } else if (this.status !== "stopped") this.status = "unreachable";
      this.dispatchEvent(new Event("change"));
      if (this.status === "locked") return;
      await sleep(RETRY_SECONDS);
    }
  }

  /**
   * Reads the feed until it ends or is overdue. An EventSource would not say why it was refused.
   * @param {AbortSignal} signal
   */
  async #listen(signal) {
    const attempt = new AbortController();
    const giveUp = () => attempt.abort();
    signal.addEventListener("abort", giveUp, { signal: attempt.signal });
    let timer = setTimeout(giveUp, 1000 * OVERDUE_SECONDS);
    try {
      const query = new URLSearchParams(this.#focus ? { source: this.#focus } : {});
      const { body } = await request(`live?${query}`, { signal: attempt.signal });
      const reader = body?.pipeThrough(new TextDecoderStream()).getReader();
      this.sounds.clear(); // the listener sends the recent ones again
      let rest = "";
      for (let part = await reader?.read(); part?.value; part = await reader?.read()) {
        clearTimeout(timer);
        timer = setTimeout(giveUp, 1000 * OVERDUE_SECONDS);
        const messages = (rest + part.value).split("\n\n");
        rest = messages.pop() ?? "";
        for (const message of messages) {
          const [, kind, data] = message.match(/^event: (\w+)\ndata: (.*)/) ?? [];
          this.#take(kind, JSON.parse(data));
        }
        this.dispatchEvent(new Event("change"));
      }
    } finally {
      clearTimeout(timer);
      giveUp();
    }
  }

  /**
   * @param {string} kind
   * @param {any} data
   */
  #take(kind, data) {
    if (kind === "frame") {
      this.status = "live";
      this.sources = data.sources;
      this.refusedReload = data.refused_reload;
      this.spectrograms = new Map(
        this.sources.map(({ name, mel }) => {
          const spectrogram = this.spectrograms.get(name) ?? new ScrollingSpectrogram();
          if (mel) spectrogram.add(mel);
          return [name, spectrogram];
        }),
      );
    } else if (kind === "start" || kind === "end") {
      this.sounds.set(data.id, data);
      if (this.sounds.size > KEPT_SOUNDS) this.sounds.delete([...this.sounds.keys()][0]);
      if (kind === "start") this.dispatchEvent(new Event("sound"));
    } else if (kind === "setup") {
      this.setup = data;
      this.dispatchEvent(new Event("setup"));
    } else if (kind === "amended") this.amended = data;
    else if (kind === "stopped") this.status = "stopped";
  }
}

export const feed = new Feed();
