// HTML in which every value is text unless it was itself made here. Agents write many of the values.

const { hub, icons } = document.getElementById("canvas").dataset;
const shown = new WeakMap();

class Markup extends String {}

function escaped(value) {
  if (value instanceof Markup) return value;
  if (Array.isArray(value)) return value.map(escaped).join("");
  return String(value === false ? "" : value ?? "").replace(/[&<>"']/g, (sign) => `&#${sign.charCodeAt(0)};`);
}

export const html = (parts, ...values) => new Markup(String.raw({ raw: parts }, ...values.map(escaped)));
export const sanitisedByHub = (text) => new Markup(text);
export const icon = (name) => html`<svg class="icon" aria-hidden="true"><use href="${icons}#${name}"/></svg>`;
export const url = (...parts) => hub + parts.map(encodeURIComponent).join("/");

// As `withheld` in parts.html says it.
export function withheld({ share, name, is_capped_for_viewers }, what) {
  const reason = `${is_capped_for_viewers ? "viewers see" : `${name} shares`} ${share} only`;
  return share !== "full" && html`<p class="withheld">${icon("eye-off")}<span>${what} withheld: ${reason}</span></p>`;
}

// Morphs, so that focus, scroll and open rows stay.
export async function fill(target, markup) {
  const text = String(markup);
  if (shown.get(target) === text) return;
  shown.set(target, text);
  if (text.trim()) await htmx.swap({ text, target, sourceElement: target, swap: "innerMorph" });
  else target.replaceChildren();
}
