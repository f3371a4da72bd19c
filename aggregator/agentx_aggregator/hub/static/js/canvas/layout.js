// Where each agent stands. d3-force keeps them apart, and subagents near their parents.

// An agent with its calls is wider than tall. The forces see circles, which are then flattened.
const FLATTEN = 0.6;
const ROOM = { session: 205, subagent: 150 };
const SETTLING_TICKS = 120;
const GOLDEN_ANGLE = 2.39996;

export class Layout {
  #nodes = new Map();
  #links = d3.forceLink().distance(ROOM.session + ROOM.subagent).strength(0.9);
  #forces = d3.forceSimulation().stop().alphaMin(0.02).alphaDecay(0.035)
    .force("links", this.#links)
    .force("apart", d3.forceCollide((node) => node.room).strength(0.8).iterations(2));

  get isMoving() { return this.#forces.alpha() > this.#forces.alphaMin(); }

  placeOf(figure) {
    const { x, y } = this.#nodes.get(figure.agent.id);
    return { x, y: y * FLATTEN };
  }

  // Places are remembered, so that an agent is where it was when the timeline brings it back.
  arrange(figures, aspect, atOnce) {
    const before = this.#forces.nodes();
    const nodes = figures.map((figure) => this.#nodeOf(figure));
    if (nodes.length === before.length && nodes.every((node) => before.includes(node))) return;
    const links = figures.filter((figure) => figure.parent)
      .map((figure) => ({ source: this.#nodeOf(figure.parent), target: this.#nodeOf(figure) }));
    // Pulled harder along the stage's short side, the crowd takes the stage's shape.
    const shape = Math.min(Math.max(aspect * FLATTEN, 0.3), 3);
    this.#links.links([]);
    this.#forces.nodes(nodes).force("x", d3.forceX().strength(0.04 / shape)).force("y", d3.forceY().strength(0.04 * shape));
    this.#links.links(links);
    this.#forces.alpha(before.length ? 0.4 : 1);
    if (atOnce || !before.length) this.#forces.tick(SETTLING_TICKS);
  }

  advance() {
    if (this.isMoving) this.#forces.tick();
  }

  keepOnly(agents) {
    const ids = new Set(agents.map((agent) => agent.id));
    for (const id of this.#nodes.keys()) if (!ids.has(id)) this.#nodes.delete(id);
  }

  #nodeOf({ agent, parent }) {
    if (!this.#nodes.has(agent.id)) {
      const from = parent ? this.#nodeOf(parent) : { x: 0, y: 0 };
      const angle = this.#nodes.size * GOLDEN_ANGLE + 1;
      const distance = ROOM.session * (parent ? 1 : Math.sqrt(this.#nodes.size));
      const place = { x: from.x + Math.cos(angle) * distance, y: from.y + Math.sin(angle) * distance };
      this.#nodes.set(agent.id, { ...place, room: parent ? ROOM.subagent : ROOM.session });
    }
    return this.#nodes.get(agent.id);
  }
}
