// Keeping and deleting events, and the news that some have changed.

import { get, post } from "./api.js";
import { cancelButton, closeDialogs, openDialog } from "./dialog.js";
import { el, fill, toast } from "./dom.js";
import { action } from "./forms.js";
import { counted } from "./words.js";

const edits = new EventTarget();

/** @param {string[] | null} ids The events that have changed, or null if any may have. */
export function announceEdit(ids) {
  edits.dispatchEvent(new CustomEvent("edit", { detail: ids }));
}

/**
 * @param {(ids: string[] | null) => void} listener
 * @param {AbortSignal} signal
 */
export function onEdit(listener, signal) {
  const tell = (/** @type {Event} */ event) => listener(/** @type {CustomEvent} */ (event).detail);
  edits.addEventListener("edit", tell, { signal });
}

/** @param {string[]} ids The filter that chooses these events. */
export function queryOfIds(ids) {
  return new URLSearchParams(ids.map((id) => ["id", id]));
}

/**
 * @param {string[]} ids
 * @param {boolean} kept
 */
export async function keep(ids, kept) {
  await post(`keep?${queryOfIds(ids)}`, { kept });
  announceEdit(ids);
}

/**
 * Says how many events `query` chooses, and deletes them if the viewer agrees.
 * @param {URLSearchParams} query
 */
export async function confirmDeletion(query) {
  /** @type {Deletion} */
  const { events, clips, spared, newest } = await get(`deletion?${query}`);
  const what = counted(events, "event");
  const { dialog, body } = openDialog(events ? `Delete ${what}?` : "Nothing to delete");
  const trouble = el("div");
  const cancel = cancelButton(dialog);
  const agree = action(async () => {
    const { deleted } = await post(`deletion?${query}`, { events, newest });
    closeDialogs();
    toast(`Deleted ${counted(deleted, "event")}.`);
    announceEdit(query.has("id") ? query.getAll("id") : null);
  }, trouble);
  const gone = `${what} and ${counted(clips, "clip")} will be deleted for good.`;
  fill(
    body,
    events > 0 && el("p.lead", {}, gone),
    spared > 0 && el("p", {}, `This leaves ${counted(spared, "event")}: kept, or still going on.`),
    events > 0 &&
      el(
        "p.faint",
        {},
        "A correction keeps its own copy of the sound. To remove that too, undo it under Corrections.",
      ),
    trouble,
    el("footer", {}, cancel, events > 0 && el("button.danger", { onclick: agree }, "Delete")),
  );
  cancel.focus();
}
