// The view that teaches a sound: name it, make it, check what was caught, save, and try it.

import { post } from "./api.js";
import { SourceCard } from "./card.js";
import { Catcher } from "./catcher.js";
import { labelField, openPreview } from "./correct.js";
import { el, failure, fill, fillOnChange } from "./dom.js";
import { feed } from "./feed.js";
import { action, field, setOptions } from "./forms.js";
import { labelName } from "./sounds.js";
import { Take } from "./take.js";
import { clockTime, counted } from "./words.js";

const MOST_TAKES = 12;

/** @type {View} */
export function teachView(_params, signal) {
  const name = labelField();
  const source = el("select", { onchange: changeSource });
  const sourceField = field("Source", source);
  const stage = el("div.stage");
  const catchButton = el("button.primary", { type: "button", onclick: toggleCatching }, "Catch it");
  const status = el("p.progress", { role: "status" });
  const list = el("ul.takes", { tabindex: -1, "aria-label": "Examples" });
  const trouble = el("div", { role: "alert" });
  const saveButton = el("button.primary", { hidden: true }, "Preview and save");
  /** @type {Take[]} */
  let takes = [];
  /** @type {SourceCard | undefined} */
  let card;
  let catcher = new Catcher(); // it follows the room's level before it is needed
  let catching = false;
  let made = 0;
  /** @type {{label: string, before: Set<string>} | null} What was saved, and the sounds till then. */
  let taught = null;

  function update() {
    const names = feed.sources.map((one) => one.name);
    if (String(names) !== String([...source.options].map(({ value }) => value))) {
      const options = names.map((one) => /** @type {const} */ ([one, one]));
      setOptions(source, options, source.value);
      sourceField.hidden = names.length < 2;
      changeSource();
    }
    const heard = feed.sources.find((one) => one.name === source.value);
    if (heard) {
      card?.show(heard);
      const stretch = heard.state === "listening" ? catcher.push(heard) : null;
      if (stretch && catching) keepCaught(stretch);
    }
    const text = progress(heard);
    fillOnChange(status, text, () => [text]);
  }

  /** @param {Source | undefined} heard */
  function progress(heard) {
    if (heard?.state !== "listening") return "This source is not being heard at the moment.";
    const caught = takes.length ? `${counted(takes.length, "example")} so far. ` : "";
    if (catching) return catcher.hearing ? "Hearing something…" : `${caught}Make the sound now.`;
    if (takes.length) return `${caught}Play each, remove any that is wrong, and save.`;
    if (!taught) return "Press “Catch it”, and make the sound: once for a chime, else three times.";
    const { label, before } = taught;
    const named = [...feed.sounds.values()].findLast(
      (sound) => sound.label === label && !before.has(sound.id),
    );
    if (!named) return `“${labelName(label)}” is saved. Make the sound again, and see it named.`;
    return `It works: “${labelName(label)}” was named${named.began ? ` at ${clockTime(named.began)}` : ""}.`;
  }

  function changeSource() {
    card = source.value ? new SourceCard(source.value, "large") : undefined;
    catcher = new Catcher();
    fill(stage, card?.element);
    feed.focusOn(feed.sources.length > 1 ? source.value : "");
  }

  function toggleCatching() {
    const unfinished = catcher.finish();
    if (catching && unfinished) keepCaught(unfinished);
    setCatching(!catching);
  }

  /** @param {boolean} on */
  function setCatching(on) {
    catching = on;
    fill(catchButton, on ? "Stop" : "Catch it");
    update();
  }

  /** @param {{start: number, end: number}} stretch */
  function keepCaught(stretch) {
    addTake(stretch).catch((error) => {
      fill(trouble, failure(error));
      setCatching(false);
    });
  }

  /** @param {{start: number, end: number}} [stretch] By default, all of the last minute. */
  async function addTake(stretch) {
    if (takes.length >= MOST_TAKES) throw new Error(`${MOST_TAKES} examples are enough`);
    const held = await post("takes", { source: source.value, ...stretch });
    const title = `Example ${++made}${stretch ? "" : ": drag over the sound to choose it"}`;
    const take = new Take(held, title, Boolean(stretch), () => removeTakes([take]));
    takes.push(take);
    list.append(take.element);
    saveButton.hidden = false;
    update();
  }

  /** @param {Take[]} unwanted */
  function removeTakes(unwanted) {
    catchButton.focus({ preventScroll: true });
    for (const take of unwanted) {
      take.close();
      take.element.remove();
    }
    takes = takes.filter((take) => !unwanted.includes(take));
    saveButton.hidden = !takes.length;
    update();
  }

  const save = action(async () => {
    if (!takes.length) return catchButton.focus(); // Enter in the name's field
    setCatching(false);
    const label = name.input.value.trim();
    const lesson = { label, takes: takes.map(({ stretch }) => stretch) };
    await openPreview(`Teach “${label}”`, lesson, (preview) => {
      taught = { label: preview.label, before: new Set(feed.sounds.keys()) };
      removeTakes(takes);
      status.scrollIntoView({ block: "nearest" });
    });
  }, trouble);

  feed.addEventListener("change", update, { signal });
  signal.addEventListener("abort", () => takes.map((take) => take.close()));
  update();
  const lastMinute = { type: "button", onclick: action(() => addTake(), trouble) };
  const element = el(
    "form.teach.stack",
    { onsubmit: save },
    el("div.toolbar", {}, el("h1", {}, "Teach a sound")),
    el("div.pair", {}, name.element, sourceField),
    stage,
    status,
    el("div.buttons", {}, catchButton, el("button", lastMinute, "Choose from the last minute")),
    list,
    trouble,
    el("div.buttons", {}, saveButton),
    el("p.faint", {}, "What is caught stays in memory, and is stored only when you save."),
  );
  return { element };
}
