// The selected agent's conversation, in the markup of a run's page.

import { html, icon, sanitisedByHub, url, withheld } from "./markup.js";
import { capitalized, clockTime, contextOf, costOf, dotted, stateOf, subjectOf } from "./wording.js";

const MAX_STEPS = 200;
const TONES = { working: "busy", needs_you: "wait", failed: "fail" };

export function chatPanel(figure, { at, isLive }) {
  if (!figure) return html`<p class="muted">Choose an agent on the map or under Cost to read its conversation.</p>`;
  const { agent } = figure, steps = figure.steps.slice(-MAX_STEPS);
  const whole = agent.parent ? url("runs", agent.runs.at(-1).id) : url("posts", agent.id);
  const hasEarlier = agent.isCut || steps.length < figure.steps.length || agent.started_at < agent.steps[0]?.at - 1000;
  return html`
    <header>
      <h2><a class="name" href="${whole}">${agent.title}</a><span class="status ${TONES[figure.state]}">${stateOf(figure)}</span></h2>
      <small>${dotted(agent.kind, agent.model, agent.origin.name)}</small>
      <small>${dotted(costOf(figure), contextOf(figure))}</small>
      ${withheld(agent.origin, "Text is")}
    </header>
    ${hasEarlier && html`<a class="more" href="${whole}">Earlier steps</a>`}
    ${!steps.length && html`<p class="muted">Nothing on the timeline so far. Its next steps appear here.</p>`}
    <ol class="steps">
      ${steps.map((step) => html`<li id="${step.id}" class="step is-${step.kind}">${
        step.kind === "tool" ? call(step, isLive ? step.until === Infinity : step.until > at) : words(step)
      }</li>`)}
    </ol>`;
}

// live.js loads this once it is open, and again when its address changes.
const detail = (step) => html`
  <div data-load="${url("runs", step.run, "steps", step.position)}?v=${Math.sign(step.ended_at)}" hx-morph-skip-children>
    <p class="muted">Loading…</p>
  </div>`;

const call = (step, isOpen) => html`
  <details>
    <summary>
      ${icon("chevron-right")}<span class="swatch tool-${step.category}"></span><b>${step.tool}</b>
      <code class="one-line">${subjectOf(step)}</code>
      ${isOpen ? html`<small>running</small>` : step.failed && html`<span class="fail">failed</span>`}
    </summary>
    ${detail(step)}
  </details>`;

function words(step) {
  if (!step.text) return html`<p class="muted">${dotted(capitalized(step.kind), clockTime(step.at))}</p>`;
  if (step.kind === "thought") {
    return html`<details><summary>${icon("chevron-right")}<span>Thinking</span><i class="one-line">${step.text}</i></summary>${detail(step)}</details>`;
  }
  return html`
    ${step.html ? html`<div class="prose">${sanitisedByHub(step.html)}</div>` : html`<p class="typed">${step.text}${step.clipped && "…"}</p>`}
    ${step.clipped && html`<details><summary class="link">Show all of it</summary>${detail(step)}</details>`}`;
}
