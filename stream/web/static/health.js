// How the listener is doing: a word in the masthead, and banners that show on every view.

import { currentAddress } from "./address.js";
import { byId, el, fillOnChange, icon, notice } from "./dom.js";
import { feed } from "./feed.js";
import { action } from "./forms.js";
import { acknowledgeButton, awaitsAcknowledgement, command } from "./pauses.js";
import { labelName } from "./sounds.js";
import { briefTime, capitalised, counted, sentence, sourceNames } from "./words.js";

const NAMED_SOURCES = 3; // the others are counted
const COMES_BACK = "This page comes back by itself.";

/**
 * @typedef {object} Banner
 * @property {string} text
 * @property {"warn" | "bad"} tone
 * @property {() => HTMLElement} [button]
 * @property {unknown} [subject] What the button acts on, if the text does not tell.
 */

export function showHealth() {
  const [symbol, word] = summary();
  const banners = feed.status === "live" ? liveBanners() : feedBanners();
  document.body.dataset.feed = feed.status;
  byId("pause").hidden = feed.status !== "live";
  byId("health").dataset.state = symbol;
  fillOnChange(byId("health"), word, () => [el("span.state", {}, icon(symbol), word)]);
  fillOnChange(byId("banner"), banners, () =>
    banners.map(({ text, tone, button }) => {
      const element = notice(text, tone);
      if (button) element.append(button());
      return element;
    }),
  );
  const usual = symbol === "listening" || symbol === "opening";
  const title = `${usual ? capitalised(currentAddress().view) : word} · mclnn`;
  if (document.title !== title) document.title = title;
}

/** @returns {[import("./dom.js").IconName, string]} */
function summary() {
  if (feed.status === "connecting" || feed.status === "hidden") return ["opening", "Connecting"];
  if (feed.status === "locked") return ["lock", "Locked"];
  if (feed.status === "refused") return ["lost", "Not live"];
  if (feed.status === "stopped") return ["lost", "Stopped"];
  if (feed.status === "unreachable") return ["lost", "No answer"];
  const deaf = deafSources().length;
  if (deaf) return ["lost", `${counted(deaf, "source")} deaf`];
  const kinds = feed.sources.flatMap(({ pauses }) => pauses.map(({ kind }) => kind));
  if (kinds.length) return ["paused", kinds.includes("privacy") ? "Paused" : "Muted"];
  const listening = feed.sources.some(({ state }) => state === "listening");
  return listening ? ["listening", "Listening"] : ["opening", "Waiting"];
}

function deafSources() {
  return feed.sources.filter(({ state }) => state === "lost" || state === "silent");
}

/** @returns {Banner[]} */
function feedBanners() {
  const texts = new Map([
    ["refused", feed.refusal],
    ["stopped", `The listener has stopped. ${COMES_BACK}`],
    ["unreachable", `The listener does not answer, and may have stopped. ${COMES_BACK}`],
  ]);
  const text = texts.get(feed.status);
  return text ? [{ text, tone: "bad" }] : [];
}

/** @returns {Banner[]} */
function liveBanners() {
  const deaf = deafSources();
  const causes = deaf
    .slice(0, NAMED_SOURCES)
    .map(({ name, state, detail }) => sentence(`“${name}” is ${state}${detail && `: ${detail}`}`));
  if (deaf.length > causes.length) causes.push(`So are ${deaf.length - causes.length} more.`);
  const refusal =
    feed.refusedReload &&
    `The listener refused a change, and goes on as it was. ${sentence(feed.refusedReload)}`;
  /** @type {Banner[]} */
  const faults = [causes.join(" "), refusal].flatMap((text) => (text ? { text, tone: "bad" } : []));
  return [...alarmBanners(), ...faults, ...pauseBanners()];
}

/** @returns {Banner[]} */
function alarmBanners() {
  return feed.sources.flatMap(({ name, on }) =>
    on.filter(awaitsAcknowledgement).map(({ id, label }) => ({
      text: `${labelName(label)} in “${name}”.`,
      tone: "bad",
      button: () => acknowledgeButton(id),
      subject: id,
    })),
  );
}

/**
 * One for each kind of pause and its end, which names its sources.
 * @returns {Banner[]}
 */
function pauseBanners() {
  /** @type {Map<string, {kind: string, end: string, names: string[]}>} */
  const groups = new Map();
  for (const { name, pauses } of feed.sources) {
    for (const { kind, until } of pauses) {
      const end = until ? briefTime(until) : "resumed";
      const group = groups.get(kind + end) ?? { kind, end, names: [] };
      groups.set(kind + end, group);
      group.names.push(name);
    }
  }
  return [...groups.values()].map(({ kind, end, names }) => {
    const all = names.length === feed.sources.length;
    const who = all && names.length > 1 ? "all sources" : sourceNames(names);
    const resume = action(() =>
      Promise.all((all ? [null] : names).map((source) => command("resume", { kind, source }))),
    );
    return {
      text:
        kind === "mute"
          ? `Notices from ${who} are muted until ${end}, except for smoke and CO.`
          : `Not listening to ${who} until ${end}, for privacy.`,
      tone: "warn",
      button: () => el("button", { onclick: resume, "data-key": kind + end }, "Resume"),
      subject: names,
    };
  });
}
