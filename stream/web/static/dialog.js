// Modal dialogs.

import { byId, el, icon, refocus } from "./dom.js";

let opened = 0;

/**
 * Opens a modal dialog. Once it is closed, it removes itself and hands the focus back.
 * @param {import("./dom.js").Child[]} title
 */
export function openDialog(...title) {
  const opener = document.activeElement ?? document.body;
  const region = opener.parentElement?.closest("[tabindex]");
  const heading = el("h2", { id: `dialog-${++opened}` }, ...title);
  const body = el("div.stack", { tabindex: -1 });
  const close = el(
    "button.plain",
    { "aria-label": "Close", onclick: () => dialog.close() },
    icon("close"),
  );
  /** @type {HTMLDialogElement} */
  const dialog = el(
    "dialog",
    {
      "aria-labelledby": heading.id,
      onclose: () => {
        const lost = document.activeElement === document.body || dialog.matches(":focus-within");
        dialog.remove();
        const around = region?.isConnected ? region : byId("view");
        if (lost) refocus(opener === document.body ? around : opener, around);
      },
      onmousedown: (event) => event.target === dialog && dialog.close(), // on the backdrop
    },
    el("div.sheet", {}, el("header", {}, heading, close), body),
  );
  document.body.append(dialog);
  dialog.showModal();
  return { dialog, heading, body };
}

/** The topmost first, so that each can hand the focus to the one beneath. */
export function closeDialogs() {
  for (const dialog of [...document.querySelectorAll("dialog")].reverse()) dialog.close();
}

/** @param {HTMLDialogElement} dialog */
export function cancelButton(dialog) {
  return el("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
}
