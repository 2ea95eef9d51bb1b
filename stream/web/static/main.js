// Starts the feed, and shows the view and the event that the address names.

import { addressWith, currentAddress } from "./address.js";
import { correctionsView } from "./corrections.js";
import { closeDialogs } from "./dialog.js";
import { byId, fill } from "./dom.js";
import { openEvent } from "./event.js";
import { feed } from "./feed.js";
import { showHealth } from "./health.js";
import { historyView } from "./history.js";
import { liveView } from "./live.js";
import { loginView } from "./login.js";
import { openPauseDialog } from "./pauses.js";
import { teachView } from "./teach.js";
import { tuneView } from "./tune.js";

const VIEWS = new Map([
  ["live", liveView],
  ["history", historyView],
  ["teach", teachView],
  ["corrections", correctionsView],
  ["tune", tuneView],
]);

let shownAddress = "";
/** @type {ReturnType<View> & {view: View, life: AbortController} | undefined} */
let shown;
/** @type {{id: string, dialog: HTMLDialogElement} | undefined} */
let shownEvent;

function showAddress() {
  if (feed.status === "connecting") return; // the views need to know the labels
  const { view, params } = currentAddress();
  const locked = feed.status === "locked";
  const address = locked ? "locked" : addressWith({});
  const eventId = (!locked && params.get("event")) || undefined;
  const viewChanges = address !== shownAddress;
  if (viewChanges || eventId !== shownEvent?.id) {
    shownEvent = undefined;
    closeDialogs();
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
  if (shown?.view === view && shown.update) return shown.update(params);
  shown?.life.abort();
  fill(byId("toast"));
  const life = new AbortController();
  shown = { ...view(params, life.signal), view, life };
  fill(byId("view"), shown.element);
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

feed.addEventListener("change", () => {
  showHealth();
  if (!shownAddress || (shownAddress === "locked") !== (feed.status === "locked")) showAddress();
});
addEventListener("hashchange", showAddress);
document.addEventListener("visibilitychange", () => feed.connect());
byId("pause").addEventListener("click", () =>
  openPauseDialog(currentAddress().params.get("source") ?? ""),
);
showHealth();
feed.connect();
