// The history's filter. Each control only changes the address; the view is then built from that.

import { addressWith } from "./address.js";
import { el } from "./dom.js";
import { labelName } from "./words.js";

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

/**
 * The routes' query for the address's filter.
 * @param {URLSearchParams} params
 */
export function queryOf(params) {
  const query = new URLSearchParams(params);
  if (!query.has("since")) query.set("since", DEFAULT_SINCE);
  if (query.get("since") === ALL_TIME) query.delete("since");
  query.set("zone", Intl.DateTimeFormat().resolvedOptions().timeZone);
  return query;
}

/**
 * @param {URLSearchParams} params
 * @param {Timeline | undefined} timeline It is missing if the filter was refused.
 */
export function filterControls(params, timeline) {
  const since = params.get("since") ?? DEFAULT_SINCE;
  const period = params.has("until") || !PERIODS.has(since) ? CUSTOM : since;
  const [from, to] = [timeline?.edges[0] ?? "", timeline?.edges.at(-1) ?? ""];
  const go = (/** @type {Record<string, string>} */ changes) =>
    location.assign(addressWith(changes));

  /**
   * @param {string} name
   * @param {string} all
   * @param {string[]} known
   * @param {(value: string) => string} shownAs
   */
  function choiceOf(name, all, known, shownAs) {
    const chosen = params.get(name) ?? "";
    const options = new Map([["", all]]);
    for (const value of [...known, chosen].filter(Boolean)) options.set(value, shownAs(value));
    const title = name === "label" ? "Sound" : "Source";
    return choice(title, options, chosen, (value) => go({ [name]: value }));
  }

  return [
    choice("Period", PERIODS, period, (value) =>
      go(value === CUSTOM ? { since: from, until: to } : { since: value, until: "" }),
    ),
    period === CUSTOM && moment("From", from, (value) => go({ since: value, until: to })),
    period === CUSTOM && moment("To", to, (value) => go({ until: value })),
    choiceOf("label", "All sounds", timeline?.labels ?? [], labelName),
    choiceOf("source", "All sources", timeline?.sources ?? [], String),
  ];
}

/**
 * @param {string} title
 * @param {Map<string, string>} options
 * @param {string} chosen
 * @param {(value: string) => void} choose
 */
function choice(title, options, chosen, choose) {
  const select = el(
    "select",
    { id: `filter-${title}`, onchange: () => choose(select.value) },
    ...[...options].map(([value, text]) =>
      el("option", { value, selected: value === chosen }, text),
    ),
  );
  return el("div.field", {}, el("label", { for: select.id }, title), select);
}

/**
 * A field for a local date and time.
 * @param {string} title
 * @param {string} time ISO 8601, or "".
 * @param {(time: string) => void} choose
 */
function moment(title, time, choose) {
  const date = new Date(time);
  const local = time && new Date(date.getTime() - 60_000 * date.getTimezoneOffset()).toISOString();
  const shown = local.slice(0, "2026-05-02T22:00".length);
  const commit = () =>
    input.value && input.value !== shown && choose(new Date(input.value).toISOString());
  // Browsers report a change after each digit that is typed, so typing ends with Enter or a blur.
  let typing = false;
  const input = el("input", {
    id: `filter-${title}`,
    type: "datetime-local",
    value: shown,
    onkeydown: ({ key }) => {
      typing = true;
      if (key === "Enter") commit();
    },
    onchange: () => typing || commit(),
    onblur: commit,
  });
  return el("div.field", {}, el("label", { for: input.id }, title), input);
}
