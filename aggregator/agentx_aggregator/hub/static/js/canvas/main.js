// Canvas: ties the scene, the map, the timeline and the panels together, and decides when to draw.

import { refresh } from "../live.js";
import { Camera } from "./camera.js";
import { listenForGestures } from "./gestures.js";
import { Layout } from "./layout.js";
import { drawMap } from "./map.js";
import { figuresAt } from "./moment.js";
import { showNotices } from "./notices.js";
import { Panels } from "./panels.js";
import { Playhead } from "./playhead.js";
import { followScene } from "./scene.js";
import { Surface } from "./surface.js";
import { Timeline } from "./timeline.js";
import { dotted, subjectOf } from "./wording.js";

const PANELS_MS = 250;
const LONGEST_FRAME_MS = 250;

const ended = document.getElementById("ended");
const canvas = document.getElementById("map");
const lessMotion = matchMedia("(prefers-reduced-motion: reduce)");
let scene, figures = [], targets = [];
let isStale = true, isScheduled = false, drawnAt = 0, panelsAt = 0;

const surface = new Surface(canvas, update);
const camera = new Camera(surface);
const layout = new Layout();
const playhead = new Playhead();
const timeline = new Timeline(playhead, update);
const panels = new Panels(update);

// The moment has to be worked out again.
function update() {
  isStale = true;
  redraw();
}

// A browser gives a hidden tab no frames, so nothing is drawn there.
function redraw() {
  if (isScheduled || !scene) return;
  isScheduled = true;
  requestAnimationFrame(frame);
}

function frame(time) {
  isScheduled = false;
  const isReplaying = playhead.isPlaying;
  playhead.advance(Math.min(time - drawnAt, LONGEST_FRAME_MS), timeline.speed);
  drawnAt = time;
  if (isStale || isReplaying) takeMoment(time);
  if (!surface.width) return;

  const isStill = lessMotion.matches;
  layout.arrange(figures, surface.width / surface.height, isStill);
  layout.advance();
  const isFitting = camera.fit(figures.map((figure) => layout.placeOf(figure)), isStill);
  const isFlowing = !isStill && (playhead.isLive || playhead.isPlaying)
    && figures.some((figure) => figure.parent && figure.state === "working");
  const placeOf = (figure) => camera.toScreen(layout.placeOf(figure));
  targets = drawMap(surface, figures, placeOf, camera.zoom, { selected: panels.selected, flowMs: isFlowing ? time : 400 });
  if (isFitting || isFlowing || layout.isMoving || playhead.isPlaying) redraw();
}

function takeMoment(time) {
  figures = figuresAt(scene, playhead, (agent) => ended.checked || agent.id === panels.selected);
  timeline.show(scene.events);
  if (isStale || !playhead.isPlaying || time - panelsAt > PANELS_MS) {
    panelsAt = time;
    showNotices(scene, figures);
    panels.show(figures, playhead);
  }
  isStale = false;
}

const targetAt = ({ x, y }) =>
  targets.find(({ left, top, width, height }) => x >= left && x <= left + width && y >= top && y <= top + height);

listenForGestures(canvas, camera, {
  moved: redraw,
  clicked(point) {
    const target = targetAt(point);
    panels.select(target?.figure.agent.id, target?.step?.id);
  },
  hovered(point) {
    const { figure, step } = targetAt(point) ?? {};
    canvas.classList.toggle("is-over", Boolean(figure));
    canvas.title = step ? dotted(step.tool, subjectOf(step), step.text) : figure?.agent.title ?? "";
  },
});

followScene(document.getElementById("canvas").dataset.scene, (fetched) => {
  scene = fetched;
  playhead.follow(scene);
  layout.keepOnly(scene.agents);
  update();
});

// Without loading the page again, which would lose the moment and the selection.
ended.addEventListener("change", () => {
  const address = new URL(location);
  address.searchParams.set("ended", Number(ended.checked));
  history.replaceState(null, "", address);
  refresh();
  update();
});

// Time alone fades calls and moves the timeline on.
setInterval(() => scene?.agents.length && update(), 1000);
lessMotion.addEventListener("change", update);
