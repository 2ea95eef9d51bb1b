// The history's chart: a bar of events for each stretch of time, over the gaps in listening.

import { addressWith } from "./address.js";
import { cssShare, el, icon } from "./dom.js";
import { feed } from "./feed.js";
import { labelTag } from "./sounds.js";
import { counted, dateAndTime, dayAndMonth, hourAndMinute, length, sourceNames } from "./words.js";

const TICKS = 6;
const TOP_LABELS = 8;
const DAY_MS = 86_400_000;

/** @param {number[]} values */
const sum = (values) => values.reduce((a, b) => a + b, 0);

/** @param {Timeline} timeline */
export function timelineChart(timeline) {
  const edges = timeline.edges.map(Date.parse);
  const [since, until] = [edges[0], edges[edges.length - 1]];
  const share = (/** @type {number} */ time) => (time - since) / (until - since);
  const counts = Object.entries(timeline.counts);
  const bars = edges.slice(1).map((to, index) => ({
    from: edges[index],
    to,
    all: sum(counts.map(([, row]) => row[index])),
    alerts: sum(counts.map(([label, row]) => (feed.isAlert(label) ? row[index] : 0))),
  }));
  const tallest = Math.max(1, ...bars.map(({ all }) => all));

  const columns = bars
    .filter(({ all }) => all)
    .map(({ from, to, all, alerts }) => {
      const title = `${dateAndTime(from)}: ${counted(all, "event")}, ${counted(alerts, "alert")}`;
      const period = { since: new Date(from).toISOString(), until: new Date(to).toISOString() };
      const parts = [el("i.others"), el("i.alerts")];
      [all - alerts, alerts].forEach((count, index) => {
        parts[index].style.height = cssShare(count / tallest);
        parts[index].hidden = !count;
      });
      const href = addressWith(period);
      // Up to 62 bars would lie in the keyboard's way, and From and To choose the same periods.
      const link = el("a", { href, title, "aria-label": title, tabindex: -1 }, ...parts);
      return placed(link, share(from), share(to));
    });
  const gaps = timeline.deaf.map(([from, to]) => placed(el("i.deaf"), from, to));
  const totals = counts
    .map(([label, row]) => ({ label, count: sum(row) }))
    .filter(({ count }) => count)
    .sort((a, b) => b.count - a.count);

  return [
    el(
      "header",
      {},
      el("h2", {}, counted(sum(bars.map(({ all }) => all)), "event")),
      el(
        "ul.legend",
        {},
        el("li", {}, el("i.alerts"), icon("alert"), "Alerts"),
        el("li", {}, el("i.others"), "Other sounds"),
        el("li", {}, el("i.deaf"), "Not listening"),
      ),
    ),
    el("div.plot", {}, ...gaps, ...columns, el("span.most", {}, tallest.toLocaleString())),
    timeAxis(edges),
    unheardSummary(timeline.unheard_seconds),
    totals.length > 1 &&
      el(
        "div.chips",
        {},
        ...totals.slice(0, TOP_LABELS).map(({ label, count }) => {
          const figure = el("span.figure", {}, count.toLocaleString());
          return el("a.chip", { href: addressWith({ label }) }, labelTag(label), figure);
        }),
      ),
  ];
}

/** @param {number[]} edges The bars' edges, in milliseconds. */
export function timeAxis(edges) {
  const [since, until] = [edges[0], edges[edges.length - 1]];
  const ticks = tickTimes(edges).map((time) => {
    const byDay = until - since > 2 * DAY_MS || startsDay(time);
    const tick = el("span", {}, byDay ? dayAndMonth(time) : hourAndMinute(time));
    tick.style.left = cssShare((time - since) / (until - since));
    return tick;
  });
  return el("div.ticks", { "aria-hidden": "true" }, ...ticks);
}

/**
 * Says what the hatching means, however far down the list the gaps' rows are.
 * @param {Record<string, number>} seconds By source.
 */
function unheardSummary(seconds) {
  /** @type {Map<string, string[]>} */
  const byLength = new Map();
  for (const [source, total] of Object.entries(seconds).sort((a, b) => b[1] - a[1])) {
    byLength.set(length(total), [...(byLength.get(length(total)) ?? []), source]);
  }
  const parts = [...byLength].map(([total, names]) => `${sourceNames(names)} for ${total}`);
  return parts.length > 0 && el("p.unheard", {}, `Not heard in this period: ${parts.join("; ")}.`);
}

/**
 * @param {HTMLElement} element
 * @param {number} from A share of the chart's width.
 * @param {number} to
 */
function placed(element, from, to) {
  element.style.left = cssShare(from);
  element.style.width = cssShare(to - from);
  return element;
}

/** @param {number} time */
function startsDay(time) {
  return new Date(time).setHours(0, 0, 0, 0) === time;
}

/**
 * The edges to name: evenly spaced, at round times, and not so near an end as to overflow.
 * @param {number[]} edges
 */
function tickTimes(edges) {
  const [since, until] = [edges[0], edges[edges.length - 1]];
  const margin = (until - since) / 20;
  const inner = edges.filter((time) => time > since + margin && time < until - margin);
  for (const minutes of [1, 2, 5, 10, 15, 30, 60, 120, 240, 360, 720]) {
    const round = inner.filter((time) => {
      const date = new Date(time);
      return (60 * date.getHours() + date.getMinutes()) % minutes === 0;
    });
    if (round.length <= TICKS && until - since <= 2 * DAY_MS) return round;
  }
  const days = inner.filter(startsDay);
  return days.filter((_, index) => index % Math.ceil(days.length / TICKS) === 0);
}
