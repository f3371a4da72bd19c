// Keeps the page current: one event stream says when to fetch it again, and htmx morphs it in place.

import { tick } from "./timers.js";

const FIRST_EVENT_MS = 3000;
const SILENCE_MS = 15000;
const POLL_MS = 3000;
const LOADING = Symbol();

const app = () => document.getElementById("app");
const loaded = new WeakMap();
let stream, trustedUntil, refreshedAt = Date.now(), refreshing = false, again = false;

async function fetchInto(target, address, options) {
  const response = await fetch(address, { signal: AbortSignal.timeout(20000) });
  if (response.status === 401) location.reload();
  if (!response.ok) throw new Error(response.statusText);
  await htmx.swap({ text: await response.text(), target, sourceElement: target, ...options });
}

// Parts that load once they can be seen, and again when their address changes.
function loadOpenParts() {
  for (const part of document.querySelectorAll("[data-load]")) {
    const last = loaded.get(part);
    if (part.closest("details:not([open])") || last === LOADING || last === part.dataset.load) continue;
    const address = part.dataset.load;
    loaded.set(part, LOADING);
    fetchInto(part, address, { swap: "innerMorph" }).then(
      () => {
        loaded.set(part, address);
        loadOpenParts();
      },
      () => {
        loaded.delete(part);
        part.textContent = "This could not be loaded.";
      },
    );
  }
}

// One request at a time. Changes that come meanwhile are all covered by one more.
export async function refresh() {
  again = true;
  if (refreshing) return;
  refreshing = true;
  while (again) {
    again = false;
    const following = document.querySelector("[data-follow]");
    const before = following?.getBoundingClientRect();
    const scrolledBefore = scrollY, askedAt = Date.now();
    const answered = await fetchInto(app(), location.href, { swap: "outerMorph", select: "#app" })
      .then(() => true, () => false);
    document.getElementById("offline").hidden = answered;
    if (!answered) trustedUntil = 0;
    refreshedAt = Date.now();
    tick();
    loadOpenParts();
    // Someone who watches the end of a conversation stays at its end.
    if (before && before.bottom > 0 && before.bottom <= innerHeight && scrollY === scrolledBefore) {
      scrollBy(0, Math.max(0, following.getBoundingClientRect().bottom - innerHeight + 64));
    }
    // A large fleet never stops changing, and one tab must not keep the hub busy.
    await new Promise((rested) => setTimeout(rested, refreshedAt - askedAt));
  }
  refreshing = false;
}

// A browser allows six connections to a host, so a hidden tab gives its own back.
function listen() {
  stream?.close();
  if (document.hidden) return;
  trustedUntil = Date.now() + FIRST_EVENT_MS;
  stream = new EventSource(app().dataset.stream);
  stream.onerror = () => (trustedUntil = 0);
  stream.onmessage = ({ data }) => {
    trustedUntil = Date.now() + SILENCE_MS;
    if (data !== app().dataset.version) refresh();
  };
}

// Times and lanes move on by themselves, and some proxies hold a stream back or cut it.
setInterval(() => {
  if (document.hidden || refreshing) return;
  const ownPace = app().dataset.refreshSeconds * 1000;
  const pace = Date.now() > trustedUntil ? Math.min(POLL_MS, ownPace) : ownPace;
  if (Date.now() - refreshedAt < pace) return;
  if (stream?.readyState === EventSource.CLOSED) {
    listen();
    trustedUntil = 0;
  }
  refresh();
}, 250);

document.addEventListener("toggle", loadOpenParts, true);
document.addEventListener("visibilitychange", listen);
addEventListener("pagehide", () => stream?.close());
addEventListener("pageshow", ({ persisted }) => persisted && listen());
listen();
loadOpenParts();
