// The files that the agents on the map have read and changed, the latest first.

import { html, withheld } from "./markup.js";
import { dotted, subjectOf } from "./wording.js";

const MAX_FILES = 100;

export function filesPanel(figures) {
  const files = byFile(figures);
  const origins = new Map(figures.map(({ agent: { origin } }) => [origin.name, origin]));
  return html`
    ${[...origins.values()].map((origin) => withheld(origin, origin.share === "metadata" ? "File names are" : "Paths are"))}
    ${files.slice(0, MAX_FILES).map(({ path, agent, step, read, edit }) => html`
      <button class="share tool-${edit ? "edit" : "read"}" data-agent="${agent.id}" data-step="${step.id}" title="${path}">
        <span class="swatch"></span><b class="one-line">${path.split(/[\\/]/).at(-1)}</b>
        <span class="muted">${dotted(edit && `changed ${edit}×`, read && `read ${read}×`)}</span>
        <small class="one-line">${dotted(agent.project, path)}</small>
      </button>`)}
    ${files.length > MAX_FILES && html`<p class="muted">The latest ${MAX_FILES} of ${files.length} files.</p>`}
    ${!files.length && html`<p class="muted">Files appear here as agents read and change them.</p>`}`;
}

function byFile(figures) {
  const files = new Map();
  for (const { agent, calls } of figures) {
    // A search is a read too, but only a call on one file has that file as its summary.
    for (const step of calls.filter((call) => ["read", "edit"].includes(call.category) && call.summary && !call.failed)) {
      const path = subjectOf(step), key = [agent.origin.name, agent.project, path].join("\n");
      const file = files.get(key) ?? { path, agent, step, read: 0, edit: 0 };
      file[step.category]++;
      files.set(key, step.at >= file.step.at ? { ...file, agent, step } : file);
    }
  }
  return [...files.values()].sort((a, b) => b.step.at - a.step.at);
}
