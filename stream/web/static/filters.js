// The history's filter. Its controls change the address, and are never rebuilt under the hand.

import { addressWith } from "./address.js";
import { el, fill, notice } from "./dom.js";
import { choice, field, setOptions } from "./forms.js";
import { labelName, sortedByName } from "./sounds.js";

const DEFAULT_SINCE = "24h";
export const ALL_TIME = "all";
const CUSTOM = "custom";
const PERIODS = new Map([
  ["1h", "Last hour"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
  ["365d", "Last year"],
  [ALL_TIME, "All time"],
  [CUSTOM, "From… to…"],
]);
const SETTLE_SECONDS = 0.8; // browsers report a date after each digit, and each turn of a wheel

/**
 * The routes' query for the address's filter.
 * @param {URLSearchParams} params
 */
export function queryOf(params) {
  const query = new URLSearchParams(params);
  query.delete("event");
  if (!query.has("since") && !query.has("until")) query.set("since", DEFAULT_SINCE);
  if (query.get("since") === ALL_TIME) query.delete("since");
  query.set("zone", Intl.DateTimeFormat().resolvedOptions().timeZone);
  return query;
}

/** @param {Record<string, string>} changes */
const go = (changes) => location.assign(addressWith(changes));

export class FilterControls {
  #period = el("select", { onchange: () => this.#choosePeriod() });
  #label = el("select", { onchange: () => go({ label: this.#label.value }) });
  #source = el("select", { onchange: () => go({ source: this.#source.value }) });
  #from = this.#dateInput();
  #to = this.#dateInput();
  #dates = [field("From", this.#from), field("To", this.#to)];
  #trouble = el("div.trouble", { role: "alert" });
  /** @type {Record<string, HTMLInputElement>} By their names in the address. */
  #others = {
    min_level: el("input", { type: "number", step: "any", placeholder: "-40" }),
    min_seconds: el("input", { type: "number", step: "any", min: 0, placeholder: "10" }),
    hours: el("input", { placeholder: "22:00-07:00" }),
  };
  #kept = el("input", {
    type: "checkbox",
    onchange: () => go({ kept: this.#kept.checked ? "1" : "" }),
  });
  #more = el(
    "details",
    {},
    el("summary", {}, "More filters"),
    el(
      "div.filters",
      {},
      field("At least this loud, in dBFS", this.#others.min_level),
      field("At least this long, in seconds", this.#others.min_seconds),
      field("Each day, in these hours", this.#others.hours),
      choice(this.#kept, "Only kept events"),
    ),
  );
  /** @type {string[]} The period that is shown. */
  #edges = [];
  #timer = 0;
  #datesTyped = false;

  element = el(
    "div.filtering",
    { role: "search" },
    el(
      "div.filters",
      {},
      field("Period", this.#period),
      ...this.#dates,
      field("Sound", this.#label),
      field("Source", this.#source),
    ),
    this.#trouble,
    this.#more,
  );

  /** @param {AbortSignal} signal */
  constructor(signal) {
    for (const [name, input] of Object.entries(this.#others)) {
      input.addEventListener("change", () => go({ [name]: input.value }));
    }
    signal.addEventListener("abort", () => clearTimeout(this.#timer));
  }

  /**
   * @param {URLSearchParams} params
   * @param {Timeline | undefined} timeline The latest that was not refused.
   */
  show(params, timeline) {
    const since = params.get("since") ?? DEFAULT_SINCE;
    const period = params.has("until") || !PERIODS.has(since) ? CUSTOM : since;
    this.#edges = timeline ? [timeline.edges[0], timeline.edges[timeline.edges.length - 1]] : [];
    offer(this.#period, [...PERIODS], period);
    for (const element of this.#dates) element.hidden = period !== CUSTOM;
    const editing = [this.#from, this.#to].some((input) => input === document.activeElement);
    if (!editing && !this.#datesTyped) {
      const named = [params.get("since"), params.get("until")];
      [this.#from.value, this.#to.value] = named.map((time, end) =>
        localTime(time?.endsWith("Z") ? time : this.#edges[end]),
      );
    }
    const labels = sortedByName(timeline?.labels ?? []);
    offerNames(this.#label, "All sounds", labels, params.get("label"), labelName);
    offerNames(this.#source, "All sources", timeline?.sources ?? [], params.get("source"), String);
    for (const [name, input] of Object.entries(this.#others)) {
      if (input !== document.activeElement) input.value = params.get(name) ?? "";
    }
    this.#kept.checked = params.has("kept");
    this.#more.open ||= ["kept", ...Object.keys(this.#others)].some((name) => params.has(name));
  }

  #choosePeriod() {
    const [since, until] = this.#edges.map((edge) => new Date(edge).toISOString());
    const { value } = this.#period;
    this.#datesTyped = false;
    fill(this.#trouble);
    go(value === CUSTOM ? { since, until } : { since: value, until: "" });
  }

  #dateInput() {
    return el("input", {
      type: "datetime-local",
      min: "1970-01-01T00:00",
      max: "8999-12-31T00:00",
      oninput: () => {
        this.#datesTyped = true;
        clearTimeout(this.#timer);
        this.#timer = setTimeout(() => this.#commitDates(), 1000 * SETTLE_SECONDS);
      },
      onkeydown: ({ key }) => key === "Enter" && this.#commitDates(),
      onblur: () => this.#commitDates(),
    });
  }

  #commitDates() {
    clearTimeout(this.#timer);
    const inputs = [this.#from, this.#to];
    if (!this.#datesTyped || !inputs.every((input) => input.value && input.validity.valid)) return;
    const [since, until] = inputs.map(({ value }) => new Date(value).toISOString());
    const backwards = since >= until;
    fill(this.#trouble, backwards && notice("“From” must be earlier than “To”."));
    if (backwards) return;
    this.#datesTyped = false;
    location.replace(addressWith({ since, until }));
  }
}

/**
 * Changes the options only if they differ, since that would close a list that is open.
 * @param {HTMLSelectElement} select
 * @param {[string, string][]} options
 * @param {string} chosen
 */
function offer(select, options, chosen) {
  const shown = [...select.options].map(({ value, textContent }) => [value, textContent]);
  if (JSON.stringify(shown) !== JSON.stringify(options)) setOptions(select, options, chosen);
  select.value = chosen;
}

/**
 * @param {HTMLSelectElement} select
 * @param {string} all The text of the option that leaves none out.
 * @param {string[]} known
 * @param {string | null} chosen
 * @param {(value: string) => string} shownAs
 */
function offerNames(select, all, known, chosen, shownAs) {
  const options = new Map([["", all]]);
  for (const value of chosen ? [...known, chosen] : known) options.set(value, shownAs(value));
  offer(select, [...options], chosen ?? "");
}

/** @param {string | undefined} time ISO 8601. It is given back as a date field wants it. */
function localTime(time) {
  const date = new Date(time ?? "");
  if (Number.isNaN(date.getTime())) return "";
  const shifted = new Date(date.getTime() - 60_000 * date.getTimezoneOffset());
  return shifted.toISOString().slice(0, "2026-05-02T22:00".length);
}
