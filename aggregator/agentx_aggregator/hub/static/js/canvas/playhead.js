// Which moment is shown: now, one that was picked, or one that moves on in a replay.

const QUIET_MS = 1500;

export class Playhead {
  isPlaying = false;
  #picked = null;
  #skew = 0;
  #scene;

  follow(scene) {
    this.#scene = scene;
    this.#skew = scene.now - Date.now();
  }

  get now() { return Date.now() + this.#skew; }
  get isLive() { return this.#picked === null; }
  get at() { return this.isLive ? this.now : Math.max(this.#picked, this.start); }

  // A whole second just before the first event, so that the timeline has no empty stretch.
  get start() {
    const first = this.#scene.events[0]?.at ?? this.#scene.since;
    return Math.floor(Math.min(first, this.#scene.now - 10000) / 1000) * 1000 - 1000;
  }

  pick(at) {
    this.#picked = at;
    this.isPlaying = false;
  }

  goLive() { this.pick(null); }

  playOrPause() {
    this.#picked ??= this.start;
    this.isPlaying = !this.isPlaying;
  }

  // A replay never makes anyone wait long for the next event, and ends in the present.
  advance(elapsedMs, speed) {
    if (!this.isPlaying) return;
    const at = this.at;
    const next = this.#scene.events.find((step) => step.at > at)?.at ?? this.now;
    this.#picked = Math.max(at + elapsedMs * speed, speed > 1 ? next - QUIET_MS * speed : 0);
    if (this.#picked >= this.now) this.goLive();
  }
}
