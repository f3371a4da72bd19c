// The strip of events under the map, and the controls that pick a moment or replay.

import { Surface } from "./surface.js";
import { clockTime } from "./wording.js";

const byId = (id) => document.getElementById(id);

export class Timeline {
  #playhead;
  #surface;
  #slider = byId("moment");

  constructor(playhead, changed) {
    this.#playhead = playhead;
    this.#surface = new Surface(byId("events"), changed);
    const on = (element, type, act) => element.addEventListener(type, () => {
      act();
      changed();
    });
    on(this.#slider, "input", () => {
      const { value, max } = this.#slider;
      if (value === max) playhead.goLive();
      else playhead.pick(value * 1000);
    });
    on(byId("review"), "click", () => playhead.playOrPause());
    on(byId("go-live"), "click", () => {
      playhead.goLive();
      this.#slider.focus();
    });
  }

  get speed() { return Number(byId("speed").value); }

  show(events) {
    const { start, now, at, isLive, isPlaying } = this.#playhead;
    const seconds = (ms) => Math.floor(ms / 1000);
    Object.assign(this.#slider, { min: seconds(start), max: seconds(now), value: seconds(at) });
    this.#slider.ariaValueText = isLive ? "Live" : clockTime(at);
    byId("first-time").textContent = clockTime(start);
    byId("shown-time").textContent = isLive ? "" : clockTime(at);
    byId("is-live").hidden = !isLive;
    byId("go-live").hidden = isLive;
    byId("review").classList.toggle("is-playing", isPlaying);
    this.#draw(events, start, now, at);
  }

  // In the swimlanes' language: bars for calls, lines for prompts and dots for what was said.
  #draw(events, start, now, at) {
    const surface = this.#surface, { pen, colours, width, height } = surface;
    const xOf = (time) => Math.min((time - start) / (now - start), 1) * (width - 2);
    const bar = (x, top, length, colour) => {
      pen.fillStyle = colour;
      pen.fillRect(x, top, 2, length);
    };
    surface.clear();
    for (const step of events) {
      const x = Math.round(xOf(step.at));
      pen.globalAlpha = step.at <= at ? 1 : 0.3;
      if (step.kind === "tool") bar(x, 13, height - 26, surface.toolColour(step));
      else if (step.kind === "prompt") bar(x, 6, height - 12, colours.text);
      else bar(x, height - 9, 3, colours.muted);
      if (step.failed || step.kind === "error") surface.dot(x + 1, 7, 2.5, colours.fail);
    }
    pen.globalAlpha = 1;
    bar(xOf(at), 0, height, colours.accent);
  }
}
