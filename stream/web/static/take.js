// A take: a stretch of a source's last minute, which can be played and trimmed before it is taught.

import { cssShare, el, icon } from "./dom.js";
import { field, onDrag } from "./forms.js";
import { Player } from "./player.js";

const SHORTEST_SECONDS = 0.3;
const AROUND_LOUDEST = [-2, 4]; // seconds: what is chosen at first in a whole minute

export class Take {
  #player;
  #chosen = el("i.chosen");
  #ends = [0, 1].map(() =>
    el("input", { type: "number", step: 0.1, min: 0, onchange: () => this.#chooseTyped() }),
  );

  /**
   * @param {{id: string, seconds: number}} held What the listener answered.
   * @param {string} title
   * @param {boolean} whole Whether all of it is chosen at first, or only its loudest part.
   * @param {() => void} remove
   */
  constructor({ id, seconds }, title, whole, remove) {
    this.id = id;
    this.seconds = seconds;
    this.#player = new Player(`takes/${id}`);
    const { picture, button, trouble, loaded } = this.#player;
    picture.append(this.#chosen);
    picture.classList.add("scrubbed");
    onDrag(picture, (share, from) => {
      const [start, end] = [Math.min(share, from) * seconds, Math.max(share, from) * seconds];
      if (end - start >= SHORTEST_SECONDS) this.#choose(start, end);
    });
    this.#choose(0, seconds);
    loaded.then((spectrogram) => {
      if (!spectrogram || whole) return;
      const loudest = loudestShare(spectrogram) * seconds;
      this.#choose(loudest + AROUND_LOUDEST[0], loudest + AROUND_LOUDEST[1]);
    });
    const discard = { type: "button", "aria-label": `Remove ${title}`, onclick: remove };
    this.element = el(
      "li.take.player",
      {},
      el("h2", {}, title),
      picture,
      el(
        "div.toolbar",
        {},
        button,
        field("From, s", this.#ends[0]),
        field("To, s", this.#ends[1]),
        el("button.plain", discard, icon("delete")),
      ),
      trouble,
    );
  }

  /** The chosen part, as a preview asks for it. */
  get stretch() {
    const [start, end] = this.#player.part;
    return { id: this.id, start, end };
  }

  close() {
    this.#player.close();
  }

  #chooseTyped() {
    const [start, end] = this.#ends.map(({ valueAsNumber }) => valueAsNumber || 0);
    this.#choose(start, end);
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  #choose(from, to) {
    const start = Math.max(0, Math.min(from, this.seconds - SHORTEST_SECONDS));
    const end = Math.min(this.seconds, Math.max(to, start + SHORTEST_SECONDS));
    this.#player.part = [start, end];
    [this.#ends[0].value, this.#ends[1].value] = [start.toFixed(1), end.toFixed(1)];
    this.#chosen.style.left = cssShare(start / this.seconds);
    this.#chosen.style.right = cssShare(1 - end / this.seconds);
  }
}

/** @param {Spectrogram} spectrogram Where its loudest value is, from 0 to 1 of its length. */
function loudestShare({ levels }) {
  const bytes = Uint8Array.from(atob(levels), (byte) => byte.charCodeAt(0));
  return bytes.indexOf(bytes.reduce((a, b) => Math.max(a, b), 0)) / bytes.length;
}
