// Starts the feed, shows the view that the address names, and says how the listener is doing.

import { addressWith, currentAddress } from "./address.js";
import { post } from "./api.js";
import { correctionsView } from "./corrections.js";
import { byId, el, empty, fill, fillOnChange, icon, notice } from "./dom.js";
import { openEvent } from "./event.js";
import { feed } from "./feed.js";
import { historyView } from "./history.js";
import { liveView } from "./live.js";
import { capitalised, counted, sentence } from "./words.js";

const VIEWS = new Map([
  ["live", liveView],
  ["history", historyView],
  ["corrections", correctionsView],
]);

let shownAddress = "";
let shownView = new AbortController();
/** @type {{id: string, dialog: HTMLDialogElement} | undefined} */
let shownEvent;

function showAddress() {
  if (feed.status === "connecting") return; // the views need to know the alert labels
  const { view, params } = currentAddress();
  const locked = feed.status === "locked";
  const address = locked ? "locked" : addressWith({});
  const eventId = (!locked && params.get("event")) || undefined;
  const viewChanges = address !== shownAddress;
  if (viewChanges || eventId !== shownEvent?.id) {
    shownEvent = undefined;
    for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  }
  if (viewChanges) {
    shownAddress = address;
    params.delete("event");
    showView(locked ? loginView : (VIEWS.get(view) ?? liveView), params);
    for (const link of document.querySelectorAll("nav a")) {
      link.ariaCurrent = link.getAttribute("href") === `#${view}` ? "page" : null;
    }
  }
  if (eventId && !shownEvent) showEvent(eventId, !viewChanges);
}

/**
 * @param {View} view
 * @param {URLSearchParams} params
 */
function showView(view, params) {
  const main = byId("view");
  const focused = main.contains(document.activeElement) ? document.activeElement : null;
  shownView.abort();
  shownView = new AbortController();
  const element = view(params, shownView.signal);
  fill(main, element);
  if (!focused) return;
  // The keyboard keeps its place: on the same control once the view has that, else at its top.
  main.focus({ preventScroll: true });
  element.addEventListener("ready", () => byId(focused.id)?.focus(), { once: true });
}

/**
 * @param {string} id
 * @param {boolean} fromThisView Whether the browser's "back" leads to the view beneath.
 */
function showEvent(id, fromThisView) {
  const dialog = openEvent(id);
  shownEvent = { id, dialog };
  dialog.addEventListener("close", () => {
    if (shownEvent?.dialog !== dialog) return; // it was the address that changed first
    if (fromThisView) history.back();
    else location.replace(addressWith({}));
  });
}

/** @type {View} */
function loginView() {
  const input = el("input", { id: "token", type: "password", required: true });
  input.autocomplete = "current-password";
  const trouble = el("div", { role: "alert" });

  /** @param {SubmitEvent} submission */
  function submit(submission) {
    submission.preventDefault();
    post("login", { token: input.value }).then(
      () => feed.connect(),
      (error) => fill(trouble, notice(sentence(error), "bad")),
    );
  }

  const help =
    "It is in the file “token”, in the data folder that mclnn-listen names when it starts. " +
    "This browser will remember it.";
  return el(
    "form.card.login.stack",
    { onsubmit: submit },
    empty("lock", "This page needs its token", help),
    el("div.field", {}, el("label", { for: input.id }, "Token"), input),
    trouble,
    el("button.primary", {}, "Open"),
  );
}

/**
 * The listener's health in a word or two, and a banner's text if something is wrong.
 * @returns {{symbol: import("./dom.js").IconName, text: string, banner?: string}}
 */
function health() {
  const comesBack = "This page comes back by itself.";
  const deaf = feed.sources.filter(({ state }) => state === "lost" || state === "silent");
  const names = deaf.slice(0, 3).map(({ name, state }) => `“${name}” is ${state}`);
  if (deaf.length > names.length) names.push(`and ${deaf.length - names.length} more`);
  switch (feed.status) {
    case "connecting":
    case "paused":
      return { symbol: "opening", text: "Connecting" };
    case "locked":
      return { symbol: "lock", text: "Locked" };
    case "refused":
      return { symbol: "lost", text: "Not live", banner: feed.refusal };
    case "stopped":
      return { symbol: "lost", text: "Stopped", banner: `The listener has stopped. ${comesBack}` };
    case "unreachable": {
      const banner = `The listener does not answer, and may have stopped. ${comesBack}`;
      return { symbol: "lost", text: "No answer", banner };
    }
  }
  if (deaf.length) {
    const text = `${counted(deaf.length, "source")} deaf`;
    return { symbol: "lost", text, banner: `${names.join(", ")}.` };
  }
  const listening = feed.sources.some(({ state }) => state === "listening");
  return listening
    ? { symbol: "listening", text: "Listening" }
    : { symbol: "opening", text: "Waiting" };
}

function showHealth() {
  const { symbol, text, banner } = health();
  document.body.dataset.feed = feed.status;
  byId("health").dataset.state = symbol;
  fillOnChange(byId("health"), text, () => [el("span.state", {}, icon(symbol), text)]);
  fillOnChange(byId("banner"), [banner], () => [banner && notice(banner, "bad")]);
  const title = `${banner ? text : capitalised(currentAddress().view)} · mclnn`;
  if (document.title !== title) document.title = title;
}

feed.addEventListener("change", () => {
  showHealth();
  if (!shownAddress || (shownAddress === "locked") !== (feed.status === "locked")) showAddress();
});
addEventListener("hashchange", showAddress);
document.addEventListener("visibilitychange", () => feed.connect());
showHealth();
feed.connect();
