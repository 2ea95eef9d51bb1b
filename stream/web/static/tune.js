// The view that changes the settings: alerts, the sounds to watch, and each one's sensitivity.

import { alertCards } from "./alerts.js";
import { get, post } from "./api.js";
import { el, empty, failure, fill, toast } from "./dom.js";
import { feed } from "./feed.js";
import { action, choice, field, setOptions } from "./forms.js";
import { labelName, labelTag, sortedByName } from "./sounds.js";
import { counted, percent } from "./words.js";

/**
 * Each sensitivity's name, and the threshold that it makes of a label's standard one.
 * @type {[string, (standard: number) => number][]}
 */
const SENSITIVITIES = [
  ["Highest", (standard) => 0.5 * standard],
  ["Higher", (standard) => 0.75 * standard],
  ["Standard", (standard) => standard],
  ["Lower", (standard) => 1 - 0.7 * (1 - standard)],
  ["Much lower", (standard) => 1 - 0.4 * (1 - standard)],
  ["Lowest", (standard) => 1 - 0.1 * (1 - standard)],
];

/** @type {View} */
export function tuneView(_params, signal) {
  const alerts = el("section.stack", { tabindex: -1 });
  const sounds = el("section.stack", { tabindex: -1 }, empty("opening", "Loading…"));
  const search = el("input", { type: "search", autocomplete: "off", "data-key": "search" });

  /** @param {Tuning} tuning */
  function showSounds(tuning) {
    const form = soundsForm(tuning.labels, search, showSounds);
    const help = "Untick a sound to stop reporting it. A lower sensitivity needs a surer score.";
    const heading = el("h2", {}, "Sounds to watch");
    fill(sounds, heading, el("p.faint", {}, help), field("Find a sound", search), form);
  }

  /** @param {Tuning} tuning */
  function showAlerts(tuning) {
    fill(alerts, el("h2", {}, "Alerts"), ...alertCards(tuning, showAlerts));
  }

  get("tuning", signal).then(
    (tuning) => [showAlerts, showSounds].map((show) => show(tuning)),
    (error) => fill(sounds, failure(error)),
  );
  const heading = el("div.toolbar", {}, el("h1", {}, "Tune"));
  return { element: el("section.tune", {}, heading, alerts, sounds) };
}

/**
 * @param {TunedLabel[]} labels
 * @param {HTMLInputElement} search
 * @param {(tuning: Tuning) => void} saved
 */
function soundsForm(labels, search, saved) {
  const byLabel = new Map(labels.map((one) => [one.label, one]));
  const rows = sortedByName([...byLabel.keys()])
    .flatMap((label) => byLabel.get(label) ?? [])
    .sort((a, b) => (b.dropped.at(-1) ?? 0) - (a.dropped.at(-1) ?? 0))
    .map(soundRow);
  const changes = () => rows.flatMap((row) => row.change() ?? []);
  const count = el("strong");
  const trouble = el("div");
  const bar = el("div.selection", {}, trouble, count, el("button.primary", {}, "Save"));
  /** @type {HTMLElement | undefined} */
  let lastChanged;

  for (const { element } of rows) {
    // The bar floats, but for the keyboard it comes right after the row that was changed last.
    element.addEventListener("change", () => {
      lastChanged = element;
      fill(count, counted(changes().length, "change"));
      if (changes().length) element.after(bar);
      else bar.remove();
    });
  }
  function showFound() {
    const wanted = search.value.trim().toLowerCase();
    for (const { element, label } of rows) {
      element.hidden = !`${labelName(label)} ${label}`.toLowerCase().includes(wanted);
    }
  }
  search.oninput = showFound;
  showFound();
  const submit = action(async () => {
    const tuning = await post("tuning/labels", { labels: changes() });
    lastChanged?.querySelector("input")?.focus({ preventScroll: true });
    saved(tuning);
    toast("Saved. The listener uses it now.");
  }, trouble);
  return el("form.card.rows", { onsubmit: submit }, ...rows.map(({ element }) => element));
}

/** @param {TunedLabel} tuned */
function soundRow({ label, watched, threshold, standard, dropped, overruled_in }) {
  const box = el("input", { type: "checkbox", checked: watched, "data-key": label });
  const select = el("select", { "aria-label": `Sensitivity to ${labelName(label)}` });
  const effect = el("span.help", { role: "status" });
  const before = threshold === standard ? "" : String(threshold);
  setOptions(select, standard === null ? [] : sensitivities(standard, threshold), before);
  const heard = dropped.at(-1) ?? 0;

  function showEffect() {
    const chosen = Number(select.value) || standard || 0;
    const lost = dropped[Math.min(99, Math.floor(100 * chosen + 1e-6))] ?? 0;
    const events = `${counted(heard, "event")} in the last 7 days`;
    let text = heard ? events : "";
    if (watched && !box.checked) {
      const dropping = heard ? `. Would have dropped all of ${events}` : "";
      text = `No event${feed.isAlert(label) ? " or notice" : ""} any more${dropping}`;
    } else if (chosen > (threshold ?? 1)) {
      const dropping = `. Would have dropped ${lost ? `at least ${lost}` : "few or none"} of ${events}`;
      text = `Needs a score of ${percent(chosen)}${heard ? dropping : ""}`;
    } else if (chosen < (threshold ?? 0)) {
      text = `Needs a score of only ${percent(chosen)}, so expect more false alarms`;
    }
    const own = overruled_in.length > 0 && `${overruled_in.join(", ")}: own rule in the settings`;
    fill(effect, [text, own].filter(Boolean).join(" · "));
    select.disabled = !box.checked;
  }

  showEffect();
  const element = el(
    "div.tuned",
    { onchange: showEffect },
    choice(box, labelTag(label)),
    standard !== null && el("div.field", {}, select),
    effect,
  );
  function change() {
    const newWatched = box.checked !== watched && { watched: box.checked };
    const newThreshold = select.value !== before && { threshold: Number(select.value) || null };
    return newWatched || newThreshold ? { label, ...newWatched, ...newThreshold } : null;
  }
  return { element, label, change };
}

/**
 * The options, each with its threshold as its value. The standard one has "".
 * @param {number} standard
 * @param {number | null} current
 * @returns {[string, string][]}
 */
function sensitivities(standard, current) {
  const names = new Map([[current ?? standard, `Set to ${current}`]]);
  for (const [name, of] of SENSITIVITIES) {
    names.set(Math.min(0.99, Math.max(0.01, Number(of(standard).toFixed(2)))), name);
  }
  for (const [value, name] of names) if (name === "Standard") names.delete(value);
  names.set(standard, "Standard");
  return [...names]
    .sort((a, b) => a[0] - b[0])
    .map(([value, name]) => [value === standard ? "" : String(value), name]);
}
