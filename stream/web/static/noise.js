// The noise log: each source's A-weighted level over time, above the labels that were on.

import { cssShare, el, empty, fill } from "./dom.js";
import { scrubber } from "./forms.js";
import { labelName, labelTag } from "./sounds.js";
import { timeAxis } from "./timeline.js";
import { counted, dateAndTime } from "./words.js";

const SHOWN_LABELS = 6;
const SVG = "http://www.w3.org/2000/svg";

/**
 * @param {Levels} levels
 * @param {string[]} barEdges The timeline's, so that both charts name the same times.
 */
export function noiseLog({ edges, series, left_out }, barEdges) {
  if (!series.length) {
    return [empty("listening", "No levels in this period", "A level is kept for each minute.")];
  }
  const legend = el(
    "ul.legend",
    {},
    el("li", {}, el("i.mean"), "Mean (Leq)"),
    el("li", {}, el("i.range"), "From the background (L90) to the maximum"),
  );
  const times = edges.map(Date.parse);
  const others = `Choose a source to see the other ${counted(left_out, "source")}.`;
  return [
    legend,
    ...series.map((one) => sourceChart(one, times, barEdges.map(Date.parse))),
    left_out > 0 && el("p.faint", {}, others),
  ];
}

/** @param {number} value */
const decibels = (value) => String(Math.round(value)).replace("-", "−");

/**
 * @param {LevelSeries} series
 * @param {number[]} times One more than there are levels.
 * @param {number[]} barEdges
 */
function sourceChart({ source, unit, levels }, times, barEdges) {
  const known = levels.flatMap((level) => level ?? []);
  const low = 10 * Math.floor(Math.min(...known.map(({ l90_db }) => l90_db)) / 10);
  const high = 10 * Math.floor(Math.max(...known.map(({ max_db }) => max_db)) / 10) + 10;
  const [since, until] = [barEdges[0], barEdges[barEdges.length - 1]];
  const x = times.map((time) => Math.min(1, Math.max(0, (time - since) / (until - since))));
  const y = (/** @type {number} */ level_db) => (high - level_db) / (high - low);

  /** @param {(level: Level, index: number) => string} draw */
  const path = (draw) => levels.map((level, index) => (level ? draw(level, index) : "")).join("");
  const range = path(
    (one, at) => `M${x[at]} ${y(one.max_db)}H${x[at + 1]}V${y(one.l90_db)}H${x[at]}z`,
  );
  const mean = path(
    (one, at) => `${levels[at - 1] ? "L" : "M"}${x[at]} ${y(one.leq_db)}H${x[at + 1]}`,
  );
  const cursor = el("i.cursor");
  const scale = [high, (high + low) / 2, low].map((value) => el("span", {}, decibels(value)));
  const plot = el(
    "div.levels",
    {},
    drawing({ range, mean }),
    el("div.scale", {}, ...scale),
    cursor,
  );

  const reading = el("p.reading", { "aria-hidden": "true" }); // the slider speaks the same
  const slider = scrubber(plot, `Noise log of ${source}`, (share) =>
    read(Math.round(share * (levels.length - 1))),
  );
  slider.max = String(levels.length - 1);

  /** @param {number} index */
  function read(index) {
    const level = levels[index];
    const figures = level
      ? `mean ${decibels(level.leq_db)}, maximum ${decibels(level.max_db)}, ` +
        `background ${decibels(level.l90_db)}. ${level.labels.map(labelName).join(", ")}`
      : "not heard.";
    slider.valueAsNumber = index;
    slider.ariaValueText = `${dateAndTime(times[index])}: ${figures}`;
    fill(reading, slider.ariaValueText);
    cursor.style.left = cssShare((x[index] + x[index + 1]) / 2);
  }

  read(levels.indexOf(known.reduce((a, b) => (b.leq_db > a.leq_db ? b : a))));
  const lanes = commonestLabels(known).map((label) => {
    const on = path((one, at) =>
      one.labels.includes(label) ? `M${x[at]} 0H${x[at + 1]}V1H${x[at]}z` : "",
    );
    return el("div.lane", {}, labelTag(label), drawing({ on }));
  });
  const heading = el("h3", {}, el("bdi", {}, source), el("span.faint", {}, ` · ${unit}`));
  return el("section", {}, heading, reading, plot, timeAxis(barEdges), ...lanes);
}

/** @param {Level[]} levels */
function commonestLabels(levels) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const label of levels.flatMap(({ labels }) => labels)) {
    counts.set(label, (counts.get(label) ?? 0) + 1);
  }
  const ranked = [...counts].sort((a, b) => b[1] - a[1]);
  return ranked.slice(0, SHOWN_LABELS).map(([label]) => label);
}

/** @param {Record<string, string>} paths By their class, on a square of side 1 that is stretched. */
function drawing(paths) {
  const svg = document.createElementNS(SVG, "svg");
  svg.setAttribute("viewBox", "0 0 1 1");
  svg.setAttribute("preserveAspectRatio", "none");
  svg.setAttribute("aria-hidden", "true");
  svg.classList.add("drawing");
  for (const [name, outline] of Object.entries(paths)) {
    const path = svg.appendChild(document.createElementNS(SVG, "path"));
    path.setAttribute("d", outline);
    path.classList.add(name);
  }
  return svg;
}
