// Correcting: say what the sound was, see what that would change, and then apply it.

import { get, post } from "./api.js";
import { cancelButton, closeDialogs, openDialog } from "./dialog.js";
import { el, empty, failure, fill, icon, notice, toast } from "./dom.js";
import { announceEdit } from "./edits.js";
import { openEvent } from "./event.js";
import { feed } from "./feed.js";
import { action, field } from "./forms.js";
import { labelName, labelTag, NOTHING, UNKNOWN } from "./sounds.js";
import { counted, dateAndTime, sentence } from "./words.js";

/** @param {string[]} events Their ids. */
export function correctionButtons(events) {
  const lead = events.length > 1 ? "These were" : "This was";
  const nothing = () => openPreview(`${lead} nothing`, { label: NOTHING, events });
  return [
    el("button", { onclick: nothing }, `${lead} nothing`),
    el("button", { onclick: () => askForLabel(lead, events) }, `${lead}…`),
  ];
}

/** @param {string} event Its id. */
export async function undoCorrectionOf(event) {
  /** @type {{corrections: Correction[]}} */
  const { corrections } = await get("corrections");
  const lesson = corrections.find(({ events }) => events.some(({ id }) => id === event));
  if (!lesson) return rename([event], null);
  const shared = lesson.events.length > 1 ? ` of ${counted(lesson.events.length, "event")}` : "";
  openPreview(`Undo this correction${shared}`, { undo: lesson.id });
}

/** A field for the name of a sound, which suggests those that the model knows. */
export function labelField() {
  const names = feed.setup.labels.filter((label) => label !== UNKNOWN).map(labelName);
  const options = names.sort().map((value) => el("option", { value }));
  const known = el("datalist", { id: `labels-${performance.now()}` }, ...options);
  const input = el("input", { list: known.id, required: true, autocomplete: "off", maxlength: 80 });
  input.addEventListener("input", () =>
    input.setCustomValidity(input.value.trim() ? "" : "Give the sound a name."),
  );
  const element = field("Name of the sound", input);
  element.append(known);
  return { input, element };
}

/**
 * @param {string} lead
 * @param {string[]} events
 */
function askForLabel(lead, events) {
  const { dialog, body } = openDialog(`${lead}…`);
  const { input, element } = labelField();
  const submit = action(() => {
    const label = input.value.trim();
    return openPreview(`${lead} “${label}”`, { label, events });
  });
  const help =
    "Choose a sound that the model knows, or name a new one. " +
    "One example is enough for a beep or a chime. Other new sounds need three.";
  const footer = el("footer", {}, cancelButton(dialog), el("button.primary", {}, "Preview"));
  fill(body, el("form.stack", { onsubmit: submit }, element, el("p.faint", {}, help), footer));
  input.focus();
}

/**
 * Changes events' label in the history, and teaches nothing.
 * @param {string[]} events
 * @param {string | null} label Null gives them back the label that was heard.
 */
async function rename(events, label) {
  await post("names", { events, label });
  closeDialogs();
  toast(label ? "Renamed in the history. Nothing was taught." : "Undone.");
  announceEdit(events);
}

/**
 * Shows what `lesson` would change. Nothing does change until the viewer agrees.
 * @param {string} title
 * @param {Lesson} lesson
 * @param {(preview: Preview) => void} [applied] Called once the listener uses the changed model.
 */
export async function openPreview(title, lesson, applied) {
  const { dialog, body } = openDialog(title);
  const cancel = cancelButton(dialog);
  const trouble = el("div");
  const help = "This takes a few seconds. Listening goes on, and nothing has changed yet.";
  body.ariaLive = "polite";
  fill(body, el("div.working", {}, empty("opening", "Working out the effect…", help)));
  /** @type {Preview} */
  let preview;
  try {
    preview = await post("previews", lesson);
  } catch (error) {
    const { events, label } = "events" in lesson ? lesson : { events: null, label: "" };
    const renameOnly = events && action(() => rename(events, label), trouble);
    const offer = "You can still rename it in the history. It then counts as an example next time.";
    fill(
      body,
      failure(error),
      renameOnly && el("p.faint", {}, offer),
      trouble,
      el("footer", {}, cancel, renameOnly && el("button", { onclick: renameOnly }, "Only rename")),
    );
    cancel.focus();
    return;
  }
  const apply = action(async () => {
    const { changed } = await post("corrections", { preview: preview.id });
    closeDialogs();
    const done = "takes" in lesson ? "Taught." : "Corrected.";
    toast(preview.undo ? "Undone." : `${done} You can undo it under Corrections.`);
    announceEdit(changed);
    applied?.(preview);
  }, trouble);
  const verb = preview.undo ? "Undo" : "takes" in lesson ? "Save" : "Apply";
  const risky = preview.weakened.length > 0 || preview.failure !== null;
  const agree = risky
    ? el("button.danger", { onclick: apply }, `${verb} anyway`)
    : el("button.primary", { onclick: apply }, verb);
  fill(body, ...effectOf(preview), trouble, el("footer", {}, cancel, agree));
  (risky ? cancel : agree).focus({ preventScroll: true });
}

/** @param {Preview} preview */
function effectOf(preview) {
  const { headline, failure, weakened, warnings, held_back, changes, checked } = preview;
  const tags = (/** @type {string[]} */ labels) =>
    labels.length ? labels.map(labelTag) : [el("span.faint", {}, "nothing")];
  const rows = changes.map(({ event, before, after }) => {
    const when = [event.began && dateAndTime(event.began), event.source].filter(Boolean);
    const open = el(
      "button.plain",
      { onclick: () => openEvent(event.id, { readOnly: true }) },
      el("span.when", {}, icon("play"), when.join(" · ")),
      el("span.change", {}, ...tags(before), el("span.faint", {}, "becomes"), ...tags(after)),
    );
    return el("li", {}, open);
  });
  const chips = held_back.map((label) => el("span.chip", {}, labelTag(label)));
  const clips = `${changes.length || "None"} of ${counted(checked, "kept clip")} tried would change`;
  return [
    failure ? notice(sentence(failure), "bad") : el("p.lead", {}, headline),
    ...warnings.map((text, index) =>
      notice(sentence(text), index < weakened.length ? "bad" : "warn"),
    ),
    !weakened.length && el("p.notice.good", {}, icon("check"), "No alert label is weakened."),
    chips.length > 0 &&
      el(
        "section",
        {},
        el("h3", {}, "Held back during sounds like this"),
        el("div.chips", {}, ...chips),
      ),
    checked > 0 && el("section", {}, el("h3", {}, clips), el("ul.changes", {}, ...rows)),
  ];
}
