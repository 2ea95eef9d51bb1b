// The history view: a filter, a timeline, the noise log, and the list of events and gaps.

import { currentAddress } from "./address.js";
import { get } from "./api.js";
import { el, empty, failure, fill, icon, notice } from "./dom.js";
import { confirmDeletion, onEdit } from "./edits.js";
import { feed } from "./feed.js";
import { ALL_TIME, FilterControls, queryOf } from "./filters.js";
import { action, downloadLink } from "./forms.js";
import { EventList } from "./list.js";
import { noiseLog } from "./noise.js";
import { timelineChart } from "./timeline.js";

/** @type {View} */
export function historyView(firstParams, signal) {
  const filters = new FilterControls(signal);
  const list = new EventList();
  const chart = el("section.card.timeline", { "aria-label": "Timeline", hidden: true });
  const noiseBody = el("div.stack");
  const noise = el(
    "details.card.noise",
    { hidden: true, ontoggle: loadNoise },
    el("summary", {}, "Noise log"),
    noiseBody,
  );
  const news = el("button.more", { hidden: true, onclick: showNews }, "Show new sounds");
  const spoken = el("p.unseen", { role: "status" });
  let params = firstParams;
  /** @type {Timeline | undefined} */
  let timeline;
  let loadedAt = Date.now();
  let loads = 0;

  async function load() {
    const [query, thisLoad] = [queryOf(params), ++loads];
    loadedAt = Date.now();
    news.hidden = true;
    filters.show(params, timeline);
    try {
      const answers = [get(`timeline?${query}`, signal), get(`events?${query}`, signal)];
      const [chartData, page] = await Promise.all(answers);
      if (thisLoad !== loads) return;
      showTimeline(chartData);
      list.show(query, page, chartData.gaps, !page.events.length && nothingFound(chartData));
      loadNoise();
    } catch (error) {
      if (thisLoad !== loads) return;
      chart.hidden = noise.hidden = true;
      list.showFailure(error);
      spoken.textContent = list.element.textContent;
    }
  }

  /** @param {Timeline} chartData */
  function showTimeline(chartData) {
    timeline = chartData;
    const warnings = chartData.warnings.map((text) => notice(text));
    fill(chart, ...warnings, ...timelineChart(chartData)).hidden = noise.hidden = false;
    spoken.textContent = chart.querySelector("h2")?.textContent ?? "";
    filters.show(params, timeline);
  }

  async function loadNoise() {
    const [thisLoad, edges] = [loads, timeline?.edges];
    if (!noise.open || !edges) return;
    const shown = await get(`levels?${queryOf(params)}`, signal).then(
      (levels) => noiseLog(levels, edges),
      (error) => [failure(error)],
    );
    if (thisLoad === loads) fill(noiseBody, ...shown);
  }

  /** @param {string[] | null} ids */
  async function showEdit(ids) {
    if (!ids) return load();
    try {
      await list.refresh(ids);
      showTimeline(await get(`timeline?${queryOf(params)}`, signal));
    } catch {
      load();
    }
  }

  function showNews() {
    list.element.focus({ preventScroll: true });
    load();
  }

  // The list never moves under the reader: new sounds wait behind a button.
  function offerNews() {
    const newest = [...feed.sounds.values()].at(-1)?.began ?? "";
    if (Date.parse(newest) > loadedAt && !params.has("until")) news.hidden = false;
  }

  feed.addEventListener("sound", offerNews, { signal });
  feed.addEventListener("setup", () => chart.hidden && load(), { signal });
  onEdit(showEdit, signal);
  fill(list.element, empty("opening", "Loading…"));
  load();

  const remove = action(() => confirmDeletion(latestQuery()));
  const element = el(
    "section.history",
    {},
    el(
      "div.toolbar",
      {},
      el("h1", {}, "History"),
      download("CSV", "events.csv"),
      download("Report", "report.html"),
      el("button", { onclick: remove, "aria-label": "Delete all that are shown" }, icon("delete")),
    ),
    filters.element,
    spoken,
    chart,
    noise,
    news,
    list.element,
    list.more,
  );
  return {
    element,
    update(changed) {
      params = changed;
      load();
    },
  };
}

/** The very click on a button may end the typing of a date, before the view has caught up. */
function latestQuery() {
  return queryOf(currentAddress().params);
}

/**
 * @param {string} text
 * @param {string} file
 */
function download(text, file) {
  const link = downloadLink(text, `mclnn-${file}`, `${file}?${latestQuery()}`);
  const aim = () => {
    link.focus(); // Safari does not, which would leave a typed date uncommitted
    link.setAttribute("href", `api/${file}?${latestQuery()}`);
  };
  for (const type of ["click", "contextmenu"]) link.addEventListener(type, aim, { capture: true });
  return link;
}

/** @param {Timeline} timeline */
function nothingFound(timeline) {
  if (!timeline.labels.length) {
    return empty("listening", "No sounds yet", "Each sound that is heard will be kept here.");
  }
  const everything = el("a", { href: `#history?since=${ALL_TIME}` }, "Show everything");
  return empty("listening", "Nothing matches", everything);
}
