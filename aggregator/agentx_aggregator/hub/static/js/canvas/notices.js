// Says why the map is empty, or what is missing from it.

import { fill, html, icon } from "./markup.js";
import { counted } from "./wording.js";

const byId = (id) => document.getElementById(id);

export function showNotices({ agents, missing, sessions_left_out }, figures) {
  byId("canvas").classList.toggle("is-empty", !agents.length);
  byId("nothing-yet").hidden = agents.length > 0;
  byId("nothing-now").hidden = !agents.length || figures.length > 0;
  fill(byId("gaps"), html`
    ${missing.map(({ machine, reason, may_answer }) => may_answer
      ? html`<p class="notice calm">Asking ${machine}…</p>`
      : html`<p class="notice">${icon("triangle-alert")}<span>Some steps are not shown: <b>${machine}</b> does not answer. ${reason}</span></p>`)}
    ${sessions_left_out > 0 && html`<p class="notice calm">${counted(sessions_left_out, "more session")} not shown. Choose a project or a machine.</p>`}`);
}
