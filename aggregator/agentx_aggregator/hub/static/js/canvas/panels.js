// Which panel is open beside the map, and which agent is selected.

import { chatPanel } from "./chat_panel.js";
import { costPanel } from "./cost_panel.js";
import { filesPanel } from "./files_panel.js";
import { fill } from "./markup.js";

const END_PIXELS = 40;

const reveal = (element) => element.scrollIntoView({ block: "nearest" });

export class Panels {
  selected = null;
  #open = "cost";
  #wantedStep = null;
  #isFresh = false;
  #panel = document.getElementById("panel");
  #tabs = document.querySelectorAll("[data-panel]");
  #changed;

  constructor(changed) {
    this.#changed = changed;
    for (const tab of this.#tabs) tab.addEventListener("click", () => this.#turnTo(tab.dataset.panel));
    this.#panel.addEventListener("click", (event) => {
      const chosen = event.target.closest("[data-agent]")?.dataset;
      if (!chosen) return;
      // The button is about to go, and the keyboard must not lose its place.
      this.#panel.focus({ preventScroll: true });
      this.select(chosen.agent, chosen.step);
    });
    // Input and output make the row that was just opened taller.
    this.#panel.addEventListener("htmx:after:swap", ({ target }) => {
      const step = target.closest(".step");
      if (step?.contains(document.activeElement)) reveal(step);
    });
  }

  select(agentId, stepId) {
    this.selected = agentId;
    this.#wantedStep = stepId;
    this.#turnTo(agentId ? "chat" : "cost");
  }

  #turnTo(name) {
    this.#open = name;
    this.#isFresh = true;
    this.#changed();
  }

  async show(figures, playhead) {
    const panel = this.#panel, isChat = this.#open === "chat";
    const [isFresh, wantedStep] = [this.#isFresh, this.#wantedStep];
    [this.#isFresh, this.#wantedStep] = [false, null];
    const isAtEnd = panel.scrollHeight - panel.scrollTop - panel.clientHeight < END_PIXELS;
    for (const tab of this.#tabs) tab.ariaPressed = tab.dataset.panel === this.#open;
    await fill(panel, {
      cost: () => costPanel(figures, this.selected),
      chat: () => chatPanel(figures.find((figure) => figure.agent.id === this.selected), playhead),
      files: () => filesPanel(figures),
    }[this.#open]());

    const opened = panel.querySelector("details[open]");
    // An open call may just have got its result. This is what makes live.js look.
    opened?.dispatchEvent(new Event("toggle"));
    if (isFresh || (isChat && isAtEnd && !opened)) panel.scrollTop = isChat ? panel.scrollHeight : 0;
    // On a phone the panel is below the fold.
    if (isFresh && isChat) reveal(panel);
    const step = wantedStep && document.getElementById(wantedStep);
    if (!step) return;
    step.querySelector("details")?.setAttribute("open", "");
    step.querySelector("summary")?.focus({ preventScroll: true });
    reveal(step);
  }
}
