// How each agent stood at one moment. Live and replay differ only in that moment.

const LINGER_MS = 90000;
const FADE_MS = 20000;
const RING_CALLS = 12;
const FLOATING_CALLS = 6;
const KEPT_OPACITY = 0.6;

const OVER = new Set(["ended", "failed", "offline"]);
const fading = (age) => Math.max(0, Math.min(1, (LINGER_MS - age) / FADE_MS));
const usd = (steps) => steps.reduce((sum, step) => sum + step.cost_nanousd, 0) / 1e9;

// Sessions in the scene's order, each followed by its subagents. One that `isKept` never fades out.
export function figuresAt(scene, { at, isLive }, isKept) {
  const figures = new Map();
  for (const agent of scene.agents) {
    // Live, a step counts even if its machine's clock has dated it a little ahead.
    const count = isLive ? agent.steps.length : agent.steps.findLastIndex((step) => step.at <= at) + 1;
    const figure = figureOf(agent, agent.steps.slice(0, count), at, isLive, isKept(agent));
    const parent = (figure.parent = figures.get(agent.parent));
    const spentLater = usd(agent.steps.slice(count));
    for (const payer of [figure, parent]) {
      if (payer?.cost) payer.cost = Math.max(0, payer.cost - spentLater);
    }
    if (parent) parent.opacity = Math.max(parent.opacity, figure.opacity);
    figures.set(agent.id, figure);
  }
  return [...figures.values()].filter((figure) => figure.opacity > 0);
}

function figureOf(agent, steps, at, isLive, isKept) {
  const state = isLive ? agent.state : earlierState(agent, at);
  const left = OVER.has(state) ? fading(at - agent.moved_at) : 1;
  const calls = steps.filter((step) => step.kind === "tool");
  const said = steps.findLast((step) => step.kind === "reply" || step.kind === "prompt");
  const measured = steps.findLast((step) => step.context_tokens)?.context_tokens ?? 0;
  return {
    agent, steps, state, calls,
    opacity: isLive || agent.started_at <= at ? Math.max(left, isKept ? KEPT_OPACITY : 0) : 0,
    cost: agent.cost_usd,
    context: steps.length === agent.steps.length ? agent.context_tokens : measured,
    ring: calls.slice(-RING_CALLS),
    floating: floating(calls, at, isLive),
    reply: said?.kind === "reply" && said.text ? said : null,
  };
}

// Only the present state is recorded, so an earlier one follows from when its runs were going.
function earlierState(agent, at) {
  if (agent.state === "needs_you" && at >= agent.state_since) return agent.state;
  if (agent.runs.some((run) => run.started_at <= at && (run.is_running || at < run.moved_at))) return "working";
  return at >= agent.moved_at ? agent.state : "idle";
}

// A call keeps its slot around the agent until a later one needs it. An open call gives way to none.
function floating(calls, at, isLive) {
  const slots = [];
  calls.forEach((step, number) => {
    const isOpen = isLive ? step.until === Infinity : step.until > at;
    const opacity = isOpen ? 1 : fading(at - step.until);
    const slot = number % FLOATING_CALLS;
    if (opacity && !slots[slot]?.isOpen) slots[slot] = { step, slot, isOpen, opacity, failed: step.failed && !isOpen };
  });
  return slots.filter(Boolean).sort((a, b) => b.step.at - a.step.at);
}
