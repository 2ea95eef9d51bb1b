// Correcting: say what the sound was, see what that would change, and then apply it.

import { post } from "./api.js";
import { el, empty, fill, icon, notice, openDialog, toast } from "./dom.js";
import { feed } from "./feed.js";
import { labelTag } from "./sounds.js";
import { counted, dateAndTime, labelName, NOTHING, sentence } from "./words.js";

/**
 * @param {string[]} events Their ids.
 * @param {() => void} applied
 */
export function correctionButtons(events, applied) {
  const lead = events.length > 1 ? "These were" : "This was";
  const nothing = () => openPreview(`${lead} nothing`, { label: NOTHING, events }, applied);
  const something = () => askForLabel(lead, events, applied);
  return [
    el("button", { onclick: nothing }, `${lead} nothing`),
    el("button", { onclick: something }, `${lead}…`),
  ];
}

/**
 * @param {string} lead
 * @param {string[]} events
 * @param {() => void} applied
 */
function askForLabel(lead, events, applied) {
  const { dialog, body } = openDialog(`${lead}…`);
  const names = feed.setup.labels.map(labelName).sort();
  const known = el("datalist", { id: "labels" }, ...names.map((value) => el("option", { value })));
  const input = el("input", { id: "label", list: known.id, required: true, autocomplete: "off" });

  /** @param {SubmitEvent} submission */
  function submit(submission) {
    submission.preventDefault();
    const typed = input.value.trim();
    const same = (/** @type {string} */ label) =>
      labelName(label).toLowerCase() === labelName(typed).toLowerCase();
    const label = feed.setup.labels.find(same) ?? typed;
    openPreview(`${lead} “${labelName(label)}”`, { label, events }, () => {
      dialog.close();
      applied();
    });
  }

  const help =
    "Choose a sound that the model knows, or name a new one. " +
    "A new sound needs at least three examples: tick them in the history.";
  fill(
    body,
    el(
      "form.stack",
      { onsubmit: submit },
      el("div.field", {}, el("label", { for: input.id }, "Name of the sound"), input, known),
      el("p.faint", {}, help),
      el("footer", {}, el("button.primary", {}, "Preview")),
    ),
  );
  input.focus();
}

/**
 * Shows what `lesson` would change. Nothing does change until the viewer agrees.
 * @param {string} title
 * @param {Lesson} lesson
 * @param {() => void} applied
 */
export async function openPreview(title, lesson, applied) {
  const { dialog, body } = openDialog(title);
  const cancel = el("button", { onclick: () => dialog.close() }, "Cancel");
  const fail = (/** @type {unknown} */ error) => {
    fill(body, notice(sentence(error), "bad"), el("footer", {}, cancel));
    cancel.focus();
  };
  body.setAttribute("aria-live", "polite");
  const help = "This takes a few seconds. Listening goes on, and nothing has changed yet.";
  fill(body, el("div.working", {}, empty("opening", "Working out the effect…", help)));
  try {
    /** @type {Preview} */
    const preview = await post("previews", lesson);
    const verb = preview.undo ? "Undo" : "Apply";
    const risky = preview.weakened.length > 0 || preview.failure !== null;
    const agree = el(
      risky ? "button.danger" : "button.primary",
      {},
      risky ? `${verb} anyway` : verb,
    );
    agree.addEventListener("click", async () => {
      agree.disabled = true;
      try {
        await post("corrections", { preview: preview.id });
        dialog.close();
        toast(preview.undo ? "Undone." : "Corrected. You can undo it under Corrections.");
        applied();
      } catch (error) {
        fail(error);
      }
    });
    fill(body, ...effectOf(preview), el("footer", {}, cancel, agree));
    (risky ? cancel : agree).focus({ preventScroll: true });
  } catch (error) {
    fail(error);
  }
}

/** @param {Preview} preview */
function effectOf({ headline, failure, weakened, warnings, held_back, changes, checked }) {
  const tags = (/** @type {string[]} */ labels) =>
    labels.length ? labels.map(labelTag) : [el("span.faint", {}, "nothing")];
  const rows = changes.map(({ event, before, after }) =>
    el(
      "li",
      {},
      el("span.when", {}, `${event.began ? dateAndTime(event.began) : ""} · ${event.source}`),
      el("span.change", {}, ...tags(before), el("span.faint", {}, "becomes"), ...tags(after)),
    ),
  );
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
