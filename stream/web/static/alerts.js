// The alert rules in the Tune view: each one's sounds and hours, and its test notice.

import { post } from "./api.js";
import { cancelButton, openDialog } from "./dialog.js";
import { el, empty, fill, icon, notice, toast } from "./dom.js";
import { action, choice, field } from "./forms.js";
import { labelTag, sortedByName } from "./sounds.js";
import { sentence } from "./words.js";

/**
 * @param {Tuning} tuning
 * @param {(tuning: Tuning) => void} saved
 */
export function alertCards({ alerts, labels }, saved) {
  if (!alerts.length) {
    const help =
      "Add an [[alerts]] table to the settings file, and it appears here. " +
      "The page cannot say where notices go.";
    return [el("div.card", {}, empty("alert", "No notice is sent", help))];
  }
  const known = labels.map(({ label }) => label);
  return alerts.map((rule, index) => alertCard(rule, index, known, saved));
}

/**
 * @param {AlertRule} rule
 * @param {number} index
 * @param {string[]} known
 * @param {(tuning: Tuning) => void} saved
 */
function alertCard(rule, index, known, saved) {
  const title = rule.name || `Alert ${index + 1}`;
  const outcome = el("div.stack", { role: "status" });
  const test = action(async () => {
    fill(outcome, el("p.faint", {}, "Sending…"));
    /** @type {{outcomes: {route: string, failure: string}[]}} */
    const { outcomes } = await post("tuning/test", { alert: rule.id });
    const lines = outcomes.map(({ route, failure }) =>
      failure
        ? notice(sentence(`Not delivered to ${route}: ${failure}`), "bad")
        : el("p.notice.good", {}, icon("check"), `Delivered to ${route}.`),
    );
    fill(outcome, ...lines);
  }, outcome);
  const edit = {
    onclick: () => openEditor(rule, title, known, saved),
    "data-key": `alert ${index}`,
  };
  const chips = sortedByName(rule.labels).map((label) => el("span.chip", {}, labelTag(label)));
  const facts = [rule.hours || "At any hour", rule.days.join(", "), `to ${rule.routes.join(", ")}`];
  const fixed = "To change this rule here, move it from the command line to the settings file.";
  return el(
    "article.card.rule.stack",
    {},
    el("div", {}, el("h3", {}, title), el("p.faint", {}, facts.filter(Boolean).join(" · "))),
    el("div.chips", {}, ...chips),
    !rule.editable && el("p.faint", {}, fixed),
    el(
      "div.buttons",
      {},
      rule.editable && el("button", edit, "Change…"),
      el("button", { onclick: test }, "Send a test notice"),
    ),
    outcome,
  );
}

/**
 * @param {AlertRule} rule
 * @param {string} title
 * @param {string[]} known
 * @param {(tuning: Tuning) => void} saved
 */
function openEditor(rule, title, known, saved) {
  const { dialog, body } = openDialog(title);
  const hours = el("input", { value: rule.hours, placeholder: "Always; or as in 22:00-07:00" });
  const chosenFirst = sortedByName(known).sort(
    (a, b) => Number(rule.labels.includes(b)) - Number(rule.labels.includes(a)),
  );
  const boxes = chosenFirst.map((value) =>
    el("input", { type: "checkbox", value, checked: rule.labels.includes(value) }),
  );
  const trouble = el("div");
  const submit = action(async () => {
    const labels = boxes.filter(({ checked }) => checked).map(({ value }) => value);
    const tuning = await post("tuning/alert", { alert: rule.id, labels, hours: hours.value });
    dialog.close();
    saved(tuning);
    toast("Saved. The listener uses it now.");
  }, trouble);
  const choices = boxes.map((box) => choice(box, labelTag(box.value)));
  fill(
    body,
    el(
      "form.stack",
      { onsubmit: submit },
      field("Hours", hours),
      el("fieldset", {}, el("legend", {}, "Sounds"), el("div.columns", {}, ...choices)),
      trouble,
      el("footer", {}, cancelButton(dialog), el("button.primary", {}, "Save")),
    ),
  );
}
