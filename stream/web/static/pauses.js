// Pausing, resuming and acknowledging. What they changed comes back through the feed.

import { post } from "./api.js";
import { cancelButton, openDialog } from "./dialog.js";
import { el, fill, toast } from "./dom.js";
import { feed } from "./feed.js";
import { action, choice, field, setOptions } from "./forms.js";
import { sentence } from "./words.js";

const KINDS = [
  ["mute", "Mute", "Holds back notices, except for smoke and CO. Sounds are still recorded."],
  ["privacy", "Privacy", "Closes the microphone. Nothing is heard, not even a smoke alarm."],
];
const LENGTHS = new Map([
  ["900", "15 minutes"],
  ["3600", "1 hour"],
  ["14400", "4 hours"],
  ["43200", "12 hours"],
  ["", "Until I resume"],
]);

/**
 * Sends a command, and shows the listener's answer.
 * @param {"pause" | "resume" | "acknowledge"} name
 * @param {object} details
 */
export async function command(name, details) {
  toast(sentence((await post(name, details)).message));
}

/** @param {string} chosen The source that is offered first, or "" for all. */
export function openPauseDialog(chosen) {
  const { dialog, body } = openDialog("Pause");
  const radios = KINDS.map(([value]) =>
    el("input", { type: "radio", name: "kind", value, checked: value === "mute" }),
  );
  const kinds = KINDS.map(([, name, help], index) =>
    choice(radios[index], el("strong", {}, name), el("span.help", {}, help)),
  );
  const sources = new Map([["", "All sources"]]);
  for (const { name } of feed.sources) sources.set(name, name);
  const source = setOptions(el("select"), sources, chosen);
  const length = setOptions(el("select"), LENGTHS, "3600");
  const trouble = el("div");
  const submit = action(async () => {
    await command("pause", {
      kind: radios.find(({ checked }) => checked)?.value,
      source: source.value || null,
      seconds: Number(length.value) || null,
    });
    dialog.close();
  }, trouble);
  fill(
    body,
    el(
      "form.stack",
      { onsubmit: submit },
      el("fieldset", {}, el("legend.unseen", {}, "Kind of pause"), ...kinds),
      el("div.pair", {}, field("Source", source), field("For", length)),
      trouble,
      el("footer", {}, cancelButton(dialog), el("button.primary", {}, "Pause")),
    ),
  );
  radios[0].focus();
}

/** @param {string} event Its id. */
export function acknowledgeButton(event) {
  const onclick = action(() => command("acknowledge", { event }));
  return el("button", { onclick, "data-key": `acknowledge ${event}` }, "Acknowledge");
}

/** @param {SoundOn} sound Whether it is an alarm whose notices repeat until someone answers. */
export function awaitsAcknowledgement({ label, acknowledged }) {
  return feed.setup.severities[label] === "critical" && !acknowledged;
}
