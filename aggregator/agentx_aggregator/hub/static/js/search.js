// Ctrl-K from anywhere, and hits as you type.

import { refresh } from "./live.js";

const PAUSE_MS = 120;
let typing;

document.addEventListener("keydown", (event) => {
  if (event.key?.toLowerCase() !== "k" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  const box = document.getElementById("q");
  if (box) box.select();
  else location.assign(document.querySelector("[data-search]").href);
});

document.addEventListener("input", ({ target }) => {
  if (!target.matches("[data-as-you-type] input")) return;
  history.replaceState(null, "", `?${new URLSearchParams(new FormData(target.form))}`);
  clearTimeout(typing);
  typing = setTimeout(refresh, PAUSE_MS);
});

// The arrow keys walk from the box through the hits.
document.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = [...document.querySelectorAll("#q, .hit")];
  if (!step || !stops.includes(event.target)) return;
  event.preventDefault();
  stops[stops.indexOf(event.target) + step]?.focus();
});
