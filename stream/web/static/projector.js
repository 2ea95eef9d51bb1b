// The projector: the sources on the whole screen, and an alert in its colour over all of it.

import { addressWith } from "./address.js";
import { el, fill, fillOnChange, icon } from "./dom.js";
import { feed } from "./feed.js";
import { fitText } from "./fit.js";
import { acknowledgeButton, awaitsAcknowledgement } from "./pauses.js";
import { labelTag, urgency } from "./sounds.js";
import { sourceNames } from "./words.js";

const TILE_SHAPE = 1.7; // the width over the height that suits a name best
// The colour changes at most this often. WCAG 2.3.1 allows three flashes a second.
const STEADY_SECONDS = 1;
const LEAST_SECONDS = 4; // of an alert on the screen, however short its sound

/**
 * @param {HTMLElement} grid The sources' cards.
 * @param {() => Source[]} sources
 * @param {AbortSignal} signal
 */
export function projector(grid, sources, signal) {
  const outside = addressWith({ projector: "" });
  const leave = (/** @type {KeyboardEvent} */ { key }) =>
    key === "Escape" && !document.querySelector("dialog") && location.assign(outside);
  addEventListener("keydown", leave, { signal });
  const arrange = () => arrangeTiles(grid);
  new ResizeObserver(arrange).observe(grid);
  new MutationObserver(arrange).observe(grid, { childList: true });
  keepScreenOn(signal);
  return el(
    "section.live.projector",
    {},
    el("h1.unseen", {}, "Projector"),
    grid,
    alertScreen(sources, signal),
    el("a.button.leave", { href: outside, "data-key": "projector" }, icon("close"), "Leave"),
  );
}

/** @param {HTMLElement} grid Its rows share its height, and each row's tiles share its width. */
function arrangeTiles(grid) {
  const count = grid.childElementCount;
  const ideal = Math.sqrt((count * TILE_SHAPE * grid.clientHeight) / (grid.clientWidth || 1));
  const columns = Math.ceil(count / Math.min(count, Math.max(1, Math.round(ideal))));
  grid.style.setProperty("--columns", String(columns));
  grid.style.setProperty("--rows", String(Math.ceil(count / columns)));
}

/** @param {AbortSignal} signal Browsers allow this only over HTTPS, and on localhost. */
function keepScreenOn(signal) {
  async function request() {
    const lock = await navigator.wakeLock?.request().catch(() => undefined);
    if (signal.aborted) lock?.release();
    else signal.addEventListener("abort", () => lock?.release());
  }
  document.addEventListener("visibilitychange", request, { signal });
  request();
}

/**
 * Shows the most severe alert that is on, until it ends or is dismissed.
 * @param {() => Source[]} sources
 * @param {AbortSignal} signal
 */
function alertScreen(sources, signal) {
  const name = el("div.name");
  const place = el("p.place");
  const buttons = el("div.buttons");
  const screen = el(
    "div.alarm",
    { hidden: true },
    el("div", { role: "alert" }, name, place),
    buttons,
  );
  /** @type {Set<string>} */
  const dismissed = new Set();
  let [shownLabel, changedAt] = ["", Number.NEGATIVE_INFINITY];

  function update() {
    const alerts = (feed.status === "live" ? sources() : [])
      .flatMap((source) => source.on.map((sound) => ({ ...sound, source: source.name })))
      .filter(
        ({ id, label, acknowledged }) => urgency(label) && !acknowledged && !dismissed.has(id),
      )
      .reverse()
      .sort((a, b) => urgency(b.label) - urgency(a.label));
    const label = alerts[0]?.label ?? "";
    const shownSeconds = (performance.now() - changedAt) / 1000;
    if (label !== shownLabel) {
      if (shownSeconds < (label ? STEADY_SECONDS : LEAST_SECONDS)) return;
      [shownLabel, changedAt] = [label, performance.now()];
      screen.hidden = !label;
      screen.dataset.severity = feed.setup.severities[label];
      fitText(fill(name, label && labelTag(label)));
    }
    const same = alerts.filter((one) => one.label === label);
    const where = feed.sources.length > 1 && sourceNames(same.map(({ source }) => source));
    fillOnChange(place, where, () => [where]);
    const dismiss = () => {
      for (const { id } of same) dismissed.add(id);
      changedAt = Number.NEGATIVE_INFINITY;
      update();
    };
    fillOnChange(buttons, [same.map(({ id }) => id)], () => [
      same.length > 0 && awaitsAcknowledgement(same[0]) && acknowledgeButton(same[0].id),
      same.length > 0 && el("button", { onclick: dismiss }, "Hide"),
    ]);
  }

  new ResizeObserver(() => fitText(name)).observe(name);
  feed.addEventListener("change", update, { signal });
  const timer = setInterval(update, 1000 * STEADY_SECONDS); // also while the feed says nothing
  signal.addEventListener("abort", () => clearInterval(timer));
  return screen;
}
