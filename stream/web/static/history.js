// The history view: a filter, a timeline, and the events and gaps, newest first.

import { get, pause } from "./api.js";
import { correctionButtons } from "./correct.js";
import { el, empty, fill, icon, notice } from "./dom.js";
import { feed } from "./feed.js";
import { ALL_TIME, filterControls, queryOf } from "./filters.js";
import { soundRow } from "./sounds.js";
import { timelineChart } from "./timeline.js";
import {
  capitalised,
  counted,
  dateAndTime,
  dayName,
  hourAndMinute,
  length,
  sentence,
} from "./words.js";

const FOLLOW_SECONDS = 2; // how often a listed event that is still on is looked at again

/** @type {View} */
export function historyView(params, signal) {
  const query = queryOf(params);
  const filters = el("div.filters");
  const chart = el("section.card.timeline", { "aria-label": "Timeline", hidden: true });
  const list = el("section.card.rows", { "aria-label": "Events" }, empty("opening", "Loading…"));
  const news = el("button", { hidden: true, onclick: load }, "Show new sounds");
  const more = el("button.more", { hidden: true, onclick: loadMore }, "Show older");
  const selection = el("div.selection", { role: "region", "aria-label": "Selected events" });
  /** @type {Set<string>} */
  const selected = new Set();
  /** @type {Gap[]} Those that are not listed yet, newest first. */
  let gaps = [];
  let lastId = "";
  let lastDay = "";
  let loadedAt = Date.now();

  async function load() {
    loadedAt = Date.now();
    news.hidden = true;
    /** @type {Timeline | undefined} */
    let timeline;
    try {
      const answers = [get(`timeline?${query}`, signal), get(`events?${query}`, signal)];
      const [chartData, page] = await Promise.all(answers);
      timeline = chartData;
      fill(chart, ...timelineChart(chartData)).hidden = false;
      [gaps, lastId, lastDay] = [[...chartData.gaps], "", ""];
      fill(list, !page.events.length && nothingFound(params, chartData));
      append(page);
    } catch (error) {
      fill(list, notice(sentence(error), "bad"));
    }
    if (signal.aborted) return;
    fill(filters, ...filterControls(params, timeline));
    filters.dispatchEvent(new Event("ready", { bubbles: true }));
  }

  async function loadMore() {
    more.hidden = true;
    const known = list.querySelectorAll("a").length;
    try {
      append(await get(`events?${query}&after=${encodeURIComponent(lastId)}`, signal));
      list.querySelectorAll("a")[known]?.focus();
    } catch (error) {
      list.append(notice(sentence(error), "bad"));
      more.hidden = false;
    }
  }

  /** @param {{events: StoredEvent[], more: boolean}} page */
  function append(page) {
    for (const event of page.events) {
      appendGapsAfter(event.began ? Date.parse(event.began) : -Infinity);
      appendRow(event.began, eventLine(event));
      lastId = event.id;
    }
    if (!page.more) appendGapsAfter(-Infinity);
    more.hidden = !page.more;
  }

  /** @param {number} time */
  function appendGapsAfter(time) {
    for (; gaps.length && Date.parse(gaps[0].ended) > time; gaps.shift()) {
      appendRow(gaps[0].ended, gapLine(gaps[0]));
    }
  }

  /**
   * @param {string | null} time
   * @param {HTMLElement} row
   */
  function appendRow(time, row) {
    const day = time ? dayName(time) : "Recordings of unknown date";
    if (day !== lastDay) list.append(el("h3.day", {}, day));
    lastDay = day;
    list.append(row);
  }

  /** @param {StoredEvent} event */
  function eventLine(event) {
    const box = el("input", {
      type: "checkbox",
      checked: selected.has(event.id),
      disabled: !event.clip,
      "aria-label": `Select ${event.label}`,
      onchange: () => {
        if (box.checked) selected.add(event.id);
        else selected.delete(event.id);
        showSelection();
      },
    });
    const line = el("div.line", {}, el("label.tick", {}, box), soundRow(event));
    if (event.state === "on") replaceOnceEnded(line, event.id);
    return line;
  }

  /**
   * @param {HTMLElement} line
   * @param {string} id
   */
  async function replaceOnceEnded(line, id) {
    for (await pause(FOLLOW_SECONDS); line.isConnected; await pause(FOLLOW_SECONDS)) {
      // The feed knows when it is worth asking. It holds no events of another listener.
      if (feed.sounds.has(id) && feed.sounds.get(id)?.duration === undefined) continue;
      const event = await get(`events/${encodeURIComponent(id)}`, signal).catch(() => null);
      if (!event || event.state === "on" || line.matches(":focus-within")) continue;
      line.replaceWith(eventLine(event));
    }
  }

  function showSelection() {
    const count = el("strong", {}, `${selected.size} selected`);
    const clear = el(
      "button.plain",
      { "aria-label": "Clear the selection", onclick: clearSelection },
      icon("close"),
    );
    const buttons = correctionButtons([...selected], clearSelection);
    fill(selection, ...(selected.size ? [count, ...buttons, clear] : []));
  }

  function clearSelection() {
    selected.clear();
    for (const box of list.querySelectorAll("input")) box.checked = false;
    showSelection();
  }

  // The list never moves under the reader: new sounds wait behind a button.
  function offerNews() {
    const newest = [...feed.sounds.values()].at(-1)?.began ?? "";
    if (Date.parse(newest) > loadedAt && !params.has("until")) news.hidden = false;
  }

  feed.addEventListener("sound", offerNews, { signal });
  feed.addEventListener("setup", () => chart.hidden && load(), { signal });
  load();

  const download = (/** @type {string} */ file, /** @type {string} */ text) =>
    el("a.button", { href: `api/${file}?${query}`, download: true }, icon("download"), text);
  const actions = [news, download("events.csv", "CSV"), download("report.html", "Report")];
  return el(
    "section.history",
    {},
    el("div.toolbar", {}, el("h1", {}, "History"), ...actions),
    filters,
    chart,
    list,
    more,
    selection,
  );
}

/** @param {Gap} gap */
function gapLine({ sources, began, ended, reason, detail }) {
  const shown = dayName(began) === dayName(ended) ? hourAndMinute : dateAndTime;
  const period = `${shown(began)} to ${shown(ended)}`;
  const who = sources.length > 3 ? counted(sources.length, "source") : sources.join(", ");
  const lasted = length((Date.parse(ended) - Date.parse(began)) / 1000);
  return el(
    "div.gap",
    {},
    el("i.deaf"),
    el("strong", {}, `${capitalised(reason)} for ${lasted}`),
    el("span", {}, [who, period, detail].filter(Boolean).join(" · ")),
  );
}

/**
 * @param {URLSearchParams} params
 * @param {Timeline} timeline
 */
function nothingFound(params, timeline) {
  if (!timeline.labels.length) {
    return empty("listening", "No sounds yet", "Each sound that is heard will be kept here.");
  }
  const filtered = params.has("label") || params.has("source");
  const everything = el("a", { href: `#history?since=${ALL_TIME}` }, "Show everything");
  return empty("listening", filtered ? "Nothing matches" : "No sounds in this period", everything);
}
