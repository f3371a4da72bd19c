// Dragging, pinching, scrolling and keys on the map.

const CLICK_PIXELS = 5;
const KEY_PIXELS = 60;
const ZOOM_STEP = 1.35;

export function listenForGestures(canvas, camera, { moved, clicked, hovered }) {
  const held = new Map();
  let travelled = 0;
  const pointOf = (event) => ({ x: event.offsetX, y: event.offsetY });
  const apart = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);
  const on = (type, listener) => canvas.addEventListener(type, listener, { passive: false });

  on("pointerdown", (event) => {
    if (event.button) return;
    canvas.setPointerCapture(event.pointerId);
    travelled = held.size ? Infinity : 0;
    held.set(event.pointerId, pointOf(event));
  });
  on("pointermove", (event) => {
    const from = held.get(event.pointerId), to = pointOf(event);
    if (!from) return hovered(to);
    held.set(event.pointerId, to);
    if ((travelled += apart(from, to)) < CLICK_PIXELS) return;
    const other = [...held.values()].find((point) => point !== to);
    if (other) camera.zoomBy(apart(to, other) / (apart(from, other) || 1), other);
    else camera.pan(to.x - from.x, to.y - from.y);
    moved();
  });
  on("pointerup", (event) => held.delete(event.pointerId) && travelled < CLICK_PIXELS && clicked(pointOf(event)));
  on("pointercancel", (event) => held.delete(event.pointerId));
  on("wheel", (event) => {
    event.preventDefault();
    // A trackpad's pinch arrives as a small scroll with Ctrl held, and some mice scroll by lines.
    const pace = event.deltaMode ? 0.05 : event.ctrlKey ? 0.01 : 0.0015;
    camera.zoomBy(Math.exp(-event.deltaY * pace), pointOf(event));
    moved();
  });

  const moves = {
    ArrowLeft: () => camera.pan(KEY_PIXELS, 0),
    ArrowRight: () => camera.pan(-KEY_PIXELS, 0),
    ArrowUp: () => camera.pan(0, KEY_PIXELS),
    ArrowDown: () => camera.pan(0, -KEY_PIXELS),
    "+": () => camera.zoomBy(ZOOM_STEP),
    "=": () => camera.zoomBy(ZOOM_STEP),
    "-": () => camera.zoomBy(1 / ZOOM_STEP),
    0: () => (camera.isFitting = true),
  };
  const move = (key) => {
    moves[key]();
    moved();
  };
  on("keydown", (event) => {
    if (!(event.key in moves) || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    move(event.key);
  });
  for (const [id, key] of [["zoom-in", "+"], ["zoom-out", "-"], ["fit", "0"]]) {
    document.getElementById(id).addEventListener("click", () => move(key));
  }
}
