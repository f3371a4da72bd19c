// A 2D canvas that is sharp at any size, and draws in the page's own colours and type.

const TONES = ["page", "raised", "line", "text", "muted", "accent", "wait", "fail"];
const TOOLS = ["read", "edit", "shell", "web", "subagent", "mcp", "other", "waiting"];
const MAX_REMEMBERED = 5000;

export class Surface {
  width = 0;
  height = 0;
  colours = {};
  #family = getComputedStyle(document.body).fontFamily;
  #font;
  #fitted = new Map();

  constructor(canvas, changed) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
    new ResizeObserver(([{ contentRect }]) => {
      ({ width: this.width, height: this.height } = contentRect);
      changed();
    }).observe(canvas);
    const retint = () => {
      this.#readColours();
      changed();
    };
    new MutationObserver(retint).observe(document.documentElement, { attributeFilter: ["data-theme"] });
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", retint);
    this.#readColours();
  }

  clear() {
    const { canvas, pen } = this;
    const [width, height] = [this.width, this.height].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(0, 0, this.width, this.height);
    pen.globalAlpha = 1;
    pen.textBaseline = "middle";
    this.#font = null;
  }

  toolColour(step) {
    return this.colours[TOOLS.includes(step.category) ? step.category : "other"];
  }

  // `text` on one line, cut to `room` pixels. Measuring is slow, so the answer is remembered.
  line(text, font, room) {
    const key = `${font} ${room} ${text}`;
    if (!this.#fitted.has(key)) {
      if (this.#fitted.size > MAX_REMEMBERED) this.#fitted.clear();
      this.#use(font);
      const letters = [...text.replace(/\s+/g, " ").trim()];
      let shown = letters.join(""), width;
      while ((width = this.pen.measureText(shown).width) > room && letters.length) {
        letters.length = Math.min(letters.length - 1, Math.floor((letters.length * room) / width));
        shown = `${letters.join("").trimEnd()}…`;
      }
      this.#fitted.set(key, { text: shown, font, width });
    }
    return this.#fitted.get(key);
  }

  write({ text, font }, x, y, colour) {
    this.#use(font);
    this.pen.fillStyle = colour;
    this.pen.fillText(text, x, y);
  }

  dot(x, y, radius, colour) {
    this.pen.beginPath();
    this.pen.arc(x, y, radius, 0, 2 * Math.PI);
    this.finish(colour);
  }

  // Fills and outlines the current path.
  finish(fill, outline, thickness = 1) {
    const { pen } = this;
    if (fill) {
      pen.fillStyle = fill;
      pen.fill();
    }
    if (outline) {
      pen.strokeStyle = outline;
      pen.lineWidth = thickness;
      pen.stroke();
    }
  }

  #use(font) {
    if (font !== this.#font) this.pen.font = `${(this.#font = font)} ${this.#family}`;
  }

  // A canvas knows neither var() nor light-dark(), so an element resolves them.
  #readColours() {
    const probe = document.body.appendChild(document.createElement("i"));
    const resolve = (variable, className) => {
      probe.className = className;
      probe.style.color = `var(--${variable})`;
      return getComputedStyle(probe).color;
    };
    for (const tone of TONES) this.colours[tone] = resolve(tone, "");
    for (const tool of TOOLS) this.colours[tool] = resolve("colour", `tool-${tool}`);
    probe.remove();
  }
}
