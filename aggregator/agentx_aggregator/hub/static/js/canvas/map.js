// Draws the agents: hexagons, tool rings, the lines to subagents and the dots of recent calls.

import { drawLabels, OVERVIEW_ZOOM } from "./labels.js";
import { costOf } from "./wording.js";

const RADIUS = { session: 38, subagent: 29 };
const RING_PLACES = 12;
// Left and right of the agent, clear of the bubble above it and the name below.
const SLOT_ANGLES = [-0.5, 0, 0.5, Math.PI - 0.5, Math.PI, Math.PI + 0.5];
const PARTICLES = 3;
const PARTICLE_MS = 2200;
const OFFSTAGE_PIXELS = 250;

// Returns what can be clicked, topmost first. `flowMs` moves the particles.
export function drawMap(surface, figures, placeOf, zoom, { selected, flowMs }) {
  surface.clear();
  const marks = new Map(figures.map((figure) => [figure, markOf(figure, placeOf(figure), zoom, selected)]));
  for (const mark of marks.values()) {
    if (mark.figure.parent) drawLink(surface, marks.get(mark.figure.parent), mark, flowMs);
  }
  const isNear = (value, side) => value > -OFFSTAGE_PIXELS && value < side + OFFSTAGE_PIXELS;
  const inView = [...marks.values()].filter(({ x, y }) => isNear(x, surface.width) && isNear(y, surface.height));
  const targets = [];
  for (const mark of inView) {
    drawAgent(surface, mark);
    drawRing(surface, mark);
    for (const call of mark.calls) {
      surface.pen.globalAlpha = mark.figure.opacity * call.opacity;
      surface.dot(call.x, call.y, call.radius, callColour(surface, mark.figure, call));
      targets.push({ ...around(call, call.radius + 2), figure: mark.figure, step: call.step });
    }
  }
  const bodies = inView.map((mark) => ({ ...around(mark, mark.radius * 1.1), figure: mark.figure }));
  return [...drawLabels(surface, inView, bodies, zoom, callColour), ...bodies, ...targets];
}

const around = ({ x, y }, reach) => ({ left: x - reach, top: y - reach, width: 2 * reach, height: 2 * reach });

function markOf(figure, { x, y }, zoom, selected) {
  const radius = Math.max(RADIUS[figure.parent ? "subagent" : "session"] * zoom ** 0.75, 5);
  const reach = radius * 1.27, orbit = reach * 1.22 + 6;
  const isSelected = figure.agent.id === selected;
  const calls = figure.floating.filter((call) => call.isOpen || isSelected || zoom >= OVERVIEW_ZOOM).map((call) => {
    const angle = SLOT_ANGLES[call.slot];
    return { ...call, x: x + Math.cos(angle) * orbit, y: y + Math.sin(angle) * orbit, radius: Math.min(2 + zoom * 2, 4) };
  });
  return { figure, x, y, radius, reach, calls, isSelected };
}

function callColour(surface, figure, call) {
  if (call.failed) return surface.colours.fail;
  return call.isOpen && figure.state === "needs_you" ? surface.colours.waiting : surface.toolColour(call.step);
}

function drawLink(surface, parent, child, flowMs) {
  const { pen, colours } = surface;
  const length = Math.hypot(child.x - parent.x, child.y - parent.y);
  const gap = length - parent.reach - child.reach;
  if (gap <= 0) return;
  const along = (part) => {
    const share = (parent.reach + gap * part) / length;
    return [parent.x + (child.x - parent.x) * share, parent.y + (child.y - parent.y) * share];
  };
  const isWorking = child.figure.state === "working";
  pen.globalAlpha = child.figure.opacity * 0.4;
  pen.beginPath();
  pen.moveTo(...along(0));
  pen.lineTo(...along(1));
  surface.finish(null, isWorking ? colours.accent : colours.muted, 1.5);
  for (let number = 0; isWorking && number < PARTICLES; number++) {
    const part = (flowMs / PARTICLE_MS + number / PARTICLES) % 1;
    pen.globalAlpha = Math.min(1, Math.sin(part * Math.PI) * 2);
    surface.dot(...along(part), Math.min(3, child.radius / 5), colours.accent);
  }
}

function drawAgent(surface, { figure, x, y, radius, reach, isSelected }) {
  const { pen, colours } = surface;
  const tone = { working: colours.accent, needs_you: colours.waiting, failed: colours.fail }[figure.state] ?? colours.other;
  if (isSelected) {
    pen.globalAlpha = 0.16;
    surface.dot(x, y, reach + 4, colours.accent);
    pen.globalAlpha = 1;
    surface.finish(null, colours.accent, 1.5);
  }
  pen.globalAlpha = figure.opacity;
  pen.beginPath();
  for (let corner = 0; corner < 6; corner++) {
    pen.lineTo(x + Math.sin((corner * Math.PI) / 3) * radius, y + Math.cos((corner * Math.PI) / 3) * radius);
  }
  pen.closePath();
  surface.finish(colours.page, tone, Math.min(2, radius / 7));
  pen.globalAlpha = figure.opacity * 0.1;
  surface.finish(tone);
  if (figure.agent.context_window) {
    // It fills from the bottom as its context does.
    const level = 2 * radius * Math.min(figure.context / figure.agent.context_window, 1);
    pen.save();
    pen.clip();
    pen.globalAlpha = figure.opacity * 0.22;
    pen.fillRect(x - radius, y + radius - level, 2 * radius, level);
    pen.restore();
  }
  pen.globalAlpha = figure.opacity;
  const text = costOf(figure), size = Math.floor(Math.min(radius * 0.25 + 5, (radius * 2.55) / text.length, 22));
  if (size < 8) return;
  const cost = surface.line(text, `600 ${size}px`, Infinity);
  surface.write(cost, x - cost.width / 2, y + 1, colours.text);
}

// The latest calls, clockwise from the top.
function drawRing(surface, { figure, x, y, radius }) {
  const { pen } = surface, each = (2 * Math.PI) / RING_PLACES, thickness = Math.min(radius * 0.13, 6);
  const arc = (from, to, colour) => {
    pen.beginPath();
    pen.arc(x, y, radius * 1.19, from * each - Math.PI / 2, to * each - Math.PI / 2);
    surface.finish(null, colour, thickness);
  };
  if (figure.ring.length < RING_PLACES) arc(figure.ring.length, RING_PLACES, surface.colours.line);
  figure.ring.forEach((step, place) => arc(place + 0.07, place + 0.93, surface.toolColour(step)));
}
