// The view that asks for the token.

import { logIn } from "./api.js";
import { el, empty } from "./dom.js";
import { feed } from "./feed.js";
import { action, field } from "./forms.js";

/** @type {View} */
export function loginView() {
  const input = el("input", { type: "password", required: true, autocomplete: "current-password" });
  const trouble = el("div");
  const submit = action(async () => {
    await logIn(input.value);
    feed.connect();
  }, trouble);
  const help =
    "It is in the file “token”, in the data folder that mclnn-listen names when it starts. " +
    "This browser will remember it.";
  const element = el(
    "form.card.login.stack",
    { onsubmit: submit },
    el("h1.unseen", {}, "Locked"),
    empty("lock", "This page needs its token", help),
    field("Token", input),
    trouble,
    el("button.primary", {}, "Open"),
  );
  return { element };
}
