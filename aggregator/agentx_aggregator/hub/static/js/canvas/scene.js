// Fetches the scene whenever the page has been refreshed, and puts it on the hub's clock.

const REST_MS = 400;
const RETRY_MS = 2000;

export function followScene(address, show) {
  let fetching = false, again = false, retry;

  async function renew() {
    again = true;
    if (fetching) return;
    fetching = true;
    while (again && !document.hidden) {
      again = false;
      clearTimeout(retry);
      const scene = await fetch(address, { signal: AbortSignal.timeout(20000) })
        .then((response) => (response.ok ? response.json() : null))
        .catch(() => null);
      if (scene) show(prepared(scene));
      if (!scene || scene.missing.some((machine) => machine.may_answer)) retry = setTimeout(renew, RETRY_MS);
      await new Promise((rested) => setTimeout(rested, REST_MS));
    }
    fetching = false;
  }

  new MutationObserver(renew).observe(document.getElementById("app"), { attributeFilter: ["data-now"] });
  document.addEventListener("visibilitychange", renew);
  renew();
}

function prepared(scene) {
  for (const agent of scene.agents) {
    const shift = (record, ...names) => names.forEach((name) => (record[name] &&= record[name] - agent.skew_ms));
    shift(agent, "started_at", "moved_at", "state_since");
    for (const run of agent.runs) {
      shift(run, "started_at", "moved_at");
      for (const step of run.steps) {
        shift(step, "at", "ended_at");
        const isOpen = step.kind === "tool" && !step.ended_at && run.is_running;
        step.until = isOpen ? Infinity : step.ended_at || step.at;
        step.run = run.id;
        step.html = run.replies_html[step.position];
        step.id = `step-${run.id}-${step.position}`;
      }
    }
    agent.steps = agent.runs.flatMap((run) => run.steps).sort((a, b) => a.at - b.at);
    agent.isCut = agent.runs.some(({ steps: [first] }) => first?.position > 1 && first.at > scene.since);
  }
  scene.events = scene.agents.flatMap((agent) => agent.steps)
    .filter((step) => step.at >= scene.since).sort((a, b) => a.at - b.at);
  return scene;
}
