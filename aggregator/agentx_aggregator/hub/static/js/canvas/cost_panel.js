// What the agents on the map have cost, and which tools that went to.

import { html } from "./markup.js";
import { contextOf, costOf, counted, dollars, dotted, stateOf } from "./wording.js";

const bar = (part, whole) =>
  html`<svg aria-hidden="true"><rect width="${whole ? ((part * 100) / whole).toFixed(1) : 0}%" height="3"/></svg>`;

export function costPanel(figures, selected) {
  if (!figures.length) return html`<p class="muted">The cost of each agent and tool appears here.</p>`;
  const priced = figures.filter((figure) => !figure.parent && figure.cost !== null);
  const total = priced.length ? priced.reduce((sum, figure) => sum + figure.cost, 0) : null;
  const isPartial = total !== null && figures.some((figure) => figure.agent.has_unpriced);
  const dearest = Math.max(...figures.map((figure) => figure.cost));
  const tools = byTool(figures);
  return html`
    <h2>By agent <span class="cost">${dollars(total)}${isPartial && "+"}</span></h2>
    ${figures.map((figure) => html`
      <button id="agent-${figure.agent.id}" class="share state-${figure.state} ${figure.parent && "under"}"
              data-agent="${figure.agent.id}" aria-current="${String(figure.agent.id === selected)}">
        <span class="dot"></span><span class="one-line">${figure.agent.title}</span><b>${costOf(figure)}</b>
        <small class="one-line">${dotted(stateOf(figure), !figure.parent && figure.agent.project, contextOf(figure))}</small>
        ${bar(figure.cost, dearest)}
      </button>`)}
    ${tools.length > 0 && html`<h2>By tool <small>on the timeline</small></h2>`}
    ${tools.map(({ name, category, calls, usd }) => html`
      <div class="share tool-${category}">
        <span class="swatch"></span>
        <span class="one-line">${name} ${calls > 0 && html`<small>${counted(calls, "call")}</small>`}</span>
        <b>${dollars(usd || null)}</b>${bar(usd, tools[0].usd)}
      </div>`)}
    <p class="muted">Estimated at list prices. A session includes its subagents, and a tool has the cost of the requests that called it.</p>`;
}

function byTool(figures) {
  const tools = new Map();
  for (const step of figures.flatMap((figure) => figure.steps)) {
    const isCall = step.kind === "tool", name = isCall ? step.tool : "Replies and thinking";
    if (!isCall && !step.cost_nanousd) continue;
    if (!tools.has(name)) tools.set(name, { name, category: step.category || "other", calls: 0, usd: 0 });
    tools.get(name).calls += isCall;
    tools.get(name).usd += step.cost_nanousd / 1e9;
  }
  return [...tools.values()].sort((a, b) => b.usd - a.usd);
}
