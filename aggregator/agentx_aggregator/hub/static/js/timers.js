// Running timers, by the hub's clock rather than this browser's.

let hubNow, skew;

// As `wording.duration` writes it.
function duration(ms) {
  const seconds = Math.floor(Math.max(0, ms) / 1000);
  const two = (number) => String(Math.floor(number) % 60).padStart(2, "0");
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${two(seconds)}s`;
  return `${Math.floor(seconds / 3600).toLocaleString("en")}h ${two(seconds / 60)}m`;
}

export function tick() {
  const { now } = document.getElementById("app").dataset;
  if (now !== hubNow) [hubNow, skew] = [now, now - Date.now()];
  for (const timer of document.querySelectorAll("[data-since]")) {
    timer.textContent = duration(Date.now() + skew - timer.dataset.since);
  }
}

tick();
setInterval(tick, 1000);
