// The history's list: events and gaps under each day's heading, and the events that are ticked.

import { get, Refusal, sleep } from "./api.js";
import { correctionButtons } from "./correct.js";
import { el, failure, fill, icon, toast } from "./dom.js";
import { confirmDeletion, keep, queryOfIds } from "./edits.js";
import { feed } from "./feed.js";
import { action } from "./forms.js";
import { labelName, soundRow } from "./sounds.js";
import {
  briefTime,
  capitalised,
  clockTime,
  counted,
  dayName,
  length,
  sourceNames,
} from "./words.js";

const FOLLOW_SECONDS = 2; // how often a listed event that is still on is looked at again

export class EventList {
  element = el("section.card.rows", { "aria-label": "Events", tabindex: -1 });
  more = el("button.more", { hidden: true, onclick: action(() => this.#loadMore()) }, "Show older");
  /** @type {Map<string, HTMLElement>} Each event's line, by its id. */
  #lines = new Map();
  /** @type {Map<string, StoredEvent>} */
  #ticked = new Map();
  #bar = el("div.selection", { role: "group", "aria-label": "Selected events" });
  /** @type {Gap[]} Those that are not listed yet, newest first. */
  #gaps = [];
  #query = new URLSearchParams();
  #lastDay = "";

  /**
   * @param {URLSearchParams} query
   * @param {EventPage} page
   * @param {Gap[]} gaps
   * @param {HTMLElement | false} note It stands above the rows.
   */
  show(query, page, gaps, note) {
    [this.#query, this.#gaps, this.#lastDay] = [query, [...gaps], ""];
    this.#lines.clear();
    this.#ticked.clear();
    fill(this.element, note, ...this.#rowsOf(page));
  }

  /** @param {unknown} error */
  showFailure(error) {
    this.show(this.#query, { events: [], more: false }, [], failure(error));
  }

  /** @param {string[]} ids Events that have been changed or deleted. The other rows stay. */
  async refresh(ids) {
    this.#untickAll();
    const refreshOne = async (/** @type {string} */ id) => {
      try {
        this.#fillLine(await get(`events/${encodeURIComponent(id)}`));
      } catch (error) {
        if (!(error instanceof Refusal && error.status === 404)) throw error;
        this.#removeLine(id);
      }
    };
    for (const id of ids) if (this.#lines.has(id)) await refreshOne(id);
  }

  async #loadMore() {
    const [query, last] = [this.#query, [...this.#lines.keys()].at(-1) ?? ""];
    const page = await get(`events?${query}&after=${encodeURIComponent(last)}`);
    if (query !== this.#query) return;
    this.element.append(...this.#rowsOf(page));
    (this.#lines.get(page.events[0]?.id)?.querySelector("a") ?? this.element).focus();
  }

  /** @param {EventPage} page */
  #rowsOf({ events, more }) {
    /** @type {HTMLElement[]} */
    const rows = [];
    const add = (/** @type {string | null} */ time, /** @type {HTMLElement} */ row) => {
      const day = time ? dayName(time) : "Recordings of unknown date";
      if (day !== this.#lastDay) rows.push(el("h3.day", {}, day));
      this.#lastDay = day;
      rows.push(row);
    };
    const addGapsAfter = (/** @type {number} */ time) => {
      for (; this.#gaps.length && Date.parse(this.#gaps[0].listed_at) > time; this.#gaps.shift()) {
        add(this.#gaps[0].listed_at, gapLine(this.#gaps[0]));
      }
    };
    for (const event of events) {
      addGapsAfter(event.began ? Date.parse(event.began) : -Infinity);
      const line = el("div.line");
      this.#lines.set(event.id, line);
      this.#fillLine(event);
      add(event.began, line);
    }
    if (!more) addGapsAfter(-Infinity);
    this.more.hidden = !more;
    return rows;
  }

  /** @param {StoredEvent} event */
  #fillLine(event) {
    const line = this.#lines.get(event.id);
    if (!line) return;
    const box = el("input", {
      type: "checkbox",
      disabled: event.state === "on",
      "aria-label": `Select ${labelName(event.label)}, ${event.began ? clockTime(event.began) : ""}`,
      "data-key": `tick ${event.id}`,
      onchange: () => {
        if (box.checked) this.#ticked.set(event.id, event);
        else this.#ticked.delete(event.id);
        this.#showBar(line);
        if (this.#ticked.size === 1) line.scrollIntoView({ block: "nearest" }); // clear of the bar
      },
    });
    fill(line, el("label.tick", {}, box), soundRow(event));
    if (event.state === "on") this.#refillOnceEnded(line, event.id);
  }

  /** @param {string} id */
  #removeLine(id) {
    const line = this.#lines.get(id);
    const neighbour = line?.nextElementSibling?.querySelector("a") ?? this.element;
    if (line?.matches(":focus-within")) neighbour.focus({ preventScroll: true });
    line?.remove();
    this.#lines.delete(id);
  }

  /**
   * @param {HTMLElement} line
   * @param {string} id
   */
  async #refillOnceEnded(line, id) {
    for (await sleep(FOLLOW_SECONDS); line.isConnected; await sleep(FOLLOW_SECONDS)) {
      // The feed knows when it is worth asking. It holds no events of another listener.
      if (feed.sounds.has(id) && feed.sounds.get(id)?.duration === undefined) continue;
      const event = await get(`events/${encodeURIComponent(id)}`).catch(() => null);
      if (event && event.state !== "on") return this.#fillLine(event);
    }
  }

  /** @param {HTMLElement} line The bar floats, but for the keyboard it comes right after this. */
  #showBar(line) {
    const ids = [...this.#ticked.keys()];
    if (!ids.length) return this.#bar.remove();
    const kept = [...this.#ticked.values()].every((event) => event.kept);
    const toggleKept = action(async () => {
      await keep(ids, !kept);
      toast(`${counted(ids.length, "event")} ${kept ? "no longer kept" : "kept"}.`);
    });
    const clear = { "aria-label": "Clear the selection", onclick: () => this.#untickAll() };
    line.after(
      fill(
        this.#bar,
        el("strong", {}, `${ids.length} selected`),
        ...correctionButtons(ids),
        el("button", { onclick: toggleKept }, kept ? "Stop keeping" : "Keep"),
        el("button", { onclick: action(() => confirmDeletion(queryOfIds(ids))) }, "Delete…"),
        el("button.plain", clear, icon("close")),
      ),
    );
  }

  #untickAll() {
    if (this.#bar.matches(":focus-within")) {
      this.#bar.previousElementSibling?.querySelector("a")?.focus({ preventScroll: true });
    }
    this.#bar.remove();
    this.#ticked.clear();
    for (const box of this.element.querySelectorAll("input")) box.checked = false;
  }
}

/** @param {Gap} gap */
function gapLine({ sources, began, ended, ongoing, count, seconds, reason, detail }) {
  const lasted = length(seconds);
  const [headline, period] = ongoing
    ? [`${capitalised(reason)} for ${lasted} so far`, `since ${briefTime(began)}`]
    : [`${capitalised(reason)} for ${lasted}`, `${briefTime(began)} to ${briefTime(ended)}`];
  const folded = count > 1 && `${count.toLocaleString()} short gaps, ${lasted} in all`;
  const facts = [sourceNames(sources), period, folded ? reason : detail];
  return el(
    "div.gap",
    {},
    el("i.deaf"),
    el("strong", {}, folded || headline),
    el("span", {}, facts.filter(Boolean).join(" · ")),
  );
}
