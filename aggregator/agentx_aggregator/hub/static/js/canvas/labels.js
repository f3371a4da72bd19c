// The map's words: names, tool calls and bubbles. They keep their size at any zoom, so each is
// drawn only where there is room for it, the most telling first.

import { contextOf, dotted, stateOf, subjectOf } from "./wording.js";

const NAME = "600 13px", STRONG = "600 11px", SMALL = "400 11px", SPEECH = "400 12px";
const PILL_HEIGHT = 20;
// Further out, an agent that is not selected has only its name and its latest call.
const DETAIL_ZOOM = 0.48;
// And then only sessions have names, and only open calls have dots.
export const OVERVIEW_ZOOM = 0.3;

const overlap = (a, b) =>
  a.left < b.left + b.width && b.left < a.left + a.width && a.top < b.top + b.height && b.top < a.top + a.height;

// Returns the boxes that it drew in.
export function drawLabels(surface, marks, bodies, zoom, callColour) {
  const boxes = [];
  const claim = (mark, box, step) => {
    const isBlocked = boxes.some((other) => overlap(box, other))
      || bodies.some((body) => body.figure !== mark.figure && overlap(box, body));
    const isCut = box.left < 0 || box.left + box.width > surface.width;
    return !isBlocked && !isCut && boxes.push({ ...box, figure: mark.figure, step });
  };
  const rank = ({ figure, isSelected }) => isSelected * 4 + (figure.state === "needs_you") * 2 + !figure.parent;
  const ranked = marks.toSorted((a, b) => rank(b) - rank(a));
  const shownFrom = (least) => ranked.filter((mark) => mark.isSelected || zoom >= least);
  const detailed = shownFrom(DETAIL_ZOOM);
  const drawCalls = (callers, from, to) => {
    for (const mark of callers) {
      for (const call of mark.calls.slice(from, to)) drawCall(surface, mark, call, callColour(surface, mark.figure, call), claim);
    }
  };
  const named = ranked.filter((mark) => zoom >= OVERVIEW_ZOOM || rank(mark) > 0);
  for (const mark of named) drawName(surface, mark, detailed.includes(mark), claim);
  drawCalls(shownFrom(OVERVIEW_ZOOM), 0, 1);
  for (const mark of detailed) if (mark.figure.reply) drawBubble(surface, mark, claim);
  drawCalls(detailed, 1);
  return boxes;
}

function drawName(surface, mark, isDetailed, claim) {
  const { figure, x } = mark, { colours, pen } = surface;
  const isCalm = figure.state === "working";
  const facts = dotted(isCalm ? (figure.parent ? figure.agent.kind : figure.agent.project) : stateOf(figure), contextOf(figure));
  const tone = { needs_you: colours.wait, failed: colours.fail }[figure.state] ?? colours.muted;
  const top = mark.y + Math.max(mark.reach + 4, isDetailed ? 1.5 * PILL_HEIGHT + 3 : 0);
  for (const room of isDetailed ? [190, 130, 84] : [120, 84, 56]) {
    const name = surface.line(figure.agent.title, isDetailed ? NAME : STRONG, room);
    const lines = isDetailed ? [name, surface.line(facts, SMALL, room + 20)] : [name];
    const width = Math.max(...lines.map((line) => line.width)) + 8;
    const box = { left: x - width / 2, top, width, height: lines.length * 16 };
    if (!claim(mark, box)) continue;
    pen.globalAlpha = figure.opacity * 0.85;
    panel(surface, box, 4, colours.page);
    pen.globalAlpha = figure.opacity;
    lines.forEach((line, row) => surface.write(line, x - line.width / 2, box.top + 9 + row * 16, row ? tone : colours.text));
    return;
  }
}

function drawCall(surface, mark, call, colour, claim) {
  const { colours } = surface, side = Math.sign(call.x - mark.x);
  const tool = surface.line(call.step.tool.replace(/^mcp__.*?__/, ""), STRONG, 84);
  // Pills are spread so that three fit beside even a small agent.
  const y = mark.y + Math.sign(Math.round(call.y - mark.y)) * Math.max(Math.abs(call.y - mark.y), PILL_HEIGHT + 2);
  for (const room of [120, 64, 0]) {
    const subject = room && subjectOf(call.step) ? surface.line(subjectOf(call.step), SMALL, room) : null;
    const width = tool.width + (subject ? subject.width + 5 : 0) + 27;
    const box = { left: side > 0 ? call.x - 10 : call.x + 10 - width, top: y - PILL_HEIGHT / 2, width, height: PILL_HEIGHT };
    if (!claim(mark, box, call.step)) continue;
    surface.pen.globalAlpha = mark.figure.opacity * call.opacity;
    panel(surface, box, PILL_HEIGHT / 2, colours.page, call.isOpen || call.failed ? colour : colours.line);
    surface.dot(call.x, y, 3.5, colour);
    const start = box.left + (side > 0 ? 18 : 9);
    surface.write(tool, start, y + 0.5, call.failed ? colour : colours.text);
    if (subject) surface.write(subject, start + tool.width + 5, y + 0.5, colours.muted);
    return;
  }
}

function drawBubble(surface, mark, claim) {
  const { figure, x } = mark, { colours, pen } = surface;
  const words = figure.reply.text.replace(/\*\*|`|^#+ /gm, "").replace(/\s+/g, " ").trim();
  for (const [room, rows] of [[210, 2], [150, 2], [150, 1]]) {
    const lines = rows === 1 ? [surface.line(words, SPEECH, room)] : twoLines(surface, words, room);
    const width = Math.max(...lines.map((line) => line.width), 16) + 20, height = lines.length * 16 + 12;
    const bottom = mark.y - mark.reach - 10, box = { left: x - width / 2, top: bottom - height, width, height };
    if (!claim(mark, box, figure.reply)) continue;
    pen.globalAlpha = figure.opacity;
    panel(surface, box, 10, colours.raised, colours.line);
    pen.beginPath();
    for (const [right, down] of [[-6, -1], [0, 6], [6, -1]]) pen.lineTo(x + right, bottom + down);
    surface.finish(colours.raised, colours.line);
    lines.forEach((line, row) => surface.write(line, box.left + 10, box.top + 14.5 + row * 16, colours.text));
    return;
  }
}

function twoLines(surface, words, room) {
  const first = surface.line(words, SPEECH, room);
  if (first.text === words) return [first];
  const space = first.text.lastIndexOf(" "), end = space > 0 ? space : first.text.length - 1;
  return [words.slice(0, end), words.slice(end)].map((part) => surface.line(part, SPEECH, room));
}

function panel(surface, { left, top, width, height }, corner, fill, outline) {
  surface.pen.beginPath();
  surface.pen.roundRect(left, top, width, height, corner);
  surface.finish(fill, outline);
}
