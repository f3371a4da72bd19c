// What plain links and forms cannot do by themselves.

import { refresh } from "./live.js";

const on = (type, listener) => document.addEventListener(type, listener);

// A whole post opens on a click, except where the click means something else.
on("click", (event) => {
  const hit = event.target.closest("a, button, details, [data-href]");
  if (!hit?.dataset.href || !getSelection().isCollapsed) return;
  event.preventDefault();
  if (event.metaKey || event.ctrlKey) open(hit.dataset.href);
  else location.assign(hit.dataset.href);
});

// Going back keeps the list's filters and scroll position, which the plain link would lose.
on("click", (event) => {
  const cameFromHub = document.referrer.startsWith(`${location.origin}/`) && history.length > 1;
  if (!event.target.closest("[data-back]") || !cameFromHub) return;
  event.preventDefault();
  history.back();
});

on("keydown", (event) => {
  if (event.key === "Enter" && event.target.dataset.href) location.assign(event.target.dataset.href);
  if (event.key === "Escape" && !document.querySelector(":popover-open")) {
    document.querySelector("[data-back]")?.click();
  }
});

// A button that asks the hub for something, and says what came of it.
on("click", async (event) => {
  const button = event.target.closest("[data-post]");
  if (!button) return;
  const answer = await fetch(button.dataset.post, { method: "POST" }).then((r) => r.json(), () => ({}));
  const said = document.getElementById("said");
  said.textContent = answer.error ?? answer.message ?? "";
  said.hidden = !said.textContent;
  setTimeout(() => (said.hidden = true), 4000);
  refresh();
});

on("change", ({ target }) => target.matches("[data-submit-on-change] select") && target.form.requestSubmit());

on("click", async (event) => {
  const button = event.target.closest("[data-copy]");
  if (!button) return;
  const source = document.getElementById(button.dataset.copy);
  // Over plain HTTP from another machine there is no clipboard, so the text is selected instead.
  if (!navigator.clipboard) return getSelection().selectAllChildren(source);
  await navigator.clipboard.writeText(source.textContent);
  button.classList.add("copied");
  setTimeout(() => button.classList.remove("copied"), 1500);
});
