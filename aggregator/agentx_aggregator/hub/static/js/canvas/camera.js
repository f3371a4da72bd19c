// Which part of the map is in view. It keeps all agents in view until someone moves it.

const MIN_ZOOM = 0.05, MAX_ZOOM = 2.2, MAX_FITTED_ZOOM = 1.15;
// Around the outermost agents, for their labels: in map units, and as a part of the stage.
const MARGIN = { x: 130, y: 85, part: 0.05 };

export class Camera {
  x = 0;
  y = 0;
  zoom = 0;
  isFitting = true;
  #surface;

  constructor(surface) { this.#surface = surface; }

  toScreen({ x, y }) {
    const { width, height } = this.#surface;
    return { x: (x - this.x) * this.zoom + width / 2, y: (y - this.y) * this.zoom + height / 2 };
  }

  pan(rightPixels, downPixels) {
    if (!this.zoom) return;
    this.isFitting = false;
    this.x -= rightPixels / this.zoom;
    this.y -= downPixels / this.zoom;
  }

  // What is under `point` stays under it.
  zoomBy(factor, point) {
    if (!this.zoom) return;
    const { width, height } = this.#surface;
    const [right, down] = point ? [point.x - width / 2, point.y - height / 2] : [0, 0];
    this.pan(-right, -down);
    this.zoom = Math.min(Math.max(this.zoom * factor, MIN_ZOOM), MAX_ZOOM);
    this.pan(right, down);
  }

  // Moves toward showing all of `places`, and says whether there is further to go.
  fit(places, atOnce) {
    if (!this.isFitting || !places.length) return false;
    const span = (axis, pixels) => {
      const all = places.map((place) => place[axis]), low = Math.min(...all), high = Math.max(...all);
      return [(low + high) / 2, (pixels * (1 - 2 * MARGIN.part)) / (high - low + 2 * MARGIN[axis])];
    };
    const [[x, across], [y, down]] = [span("x", this.#surface.width), span("y", this.#surface.height)];
    const zoom = Math.max(Math.min(across, down, MAX_FITTED_ZOOM), MIN_ZOOM);
    const isNear = Math.hypot(x - this.x, y - this.y) * zoom < 0.5 && Math.abs(zoom / this.zoom - 1) < 0.002;
    const part = atOnce || isNear || !this.zoom ? 1 : 0.15;
    this.x += (x - this.x) * part;
    this.y += (y - this.y) * part;
    this.zoom += (zoom - this.zoom) * part;
    return part < 1;
  }
}
