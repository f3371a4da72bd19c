// How the map and the panels write things, as `wording.py` and `figures.py` do.

const COMPACT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const DOLLARS = new Intl.NumberFormat("en", { style: "currency", currency: "USD" });
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });

export const compact = (number) => COMPACT.format(number).replace("K", "k");
export const clockTime = (at) => CLOCK.format(at);
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");
export const subjectOf = (step) => step.subject || step.summary;

export function dollars(usd) {
  if (usd === null) return "–";
  return usd > 1e-9 && usd < 0.005 ? "<$0.01" : DOLLARS.format(usd);
}

export const costOf = ({ cost, agent }) => dollars(cost) + (cost !== null && agent.has_unpriced ? "+" : "");
export const capitalized = (word) => word.charAt(0).toUpperCase() + word.slice(1);
export const stateOf = ({ state }) => capitalized(state.replace("_", " "));

export function contextOf({ context, agent }) {
  if (!context) return "";
  return `${agent.context_window ? `${Math.round((context * 100) / agent.context_window)}%` : compact(context)} context`;
}
