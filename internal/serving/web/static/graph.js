// An answer key's nodes, with an arrow from each to those that it leads to.

import { h, svg } from "./dom.js";

const [boxWidth, boxHeight, columnGap, rowGap, boxLetters] = [260, 62, 44, 10, 34];

/** Puts each node one column after its last prerequisite. @param {Truth} truth */
function layOut(truth) {
  const depths = new Map(Object.keys(truth.nodes).filter((id) => !truth.nodes[id].is_honeypot).sort().map((id) => [id, 0]));
  for (let round = 0; round < depths.size; round++) {
    for (const { cause, effect } of truth.edges) depths.set(effect, Math.max(depths.get(effect) ?? 0, (depths.get(cause) ?? 0) + 1));
  }
  /** @type {number[]} */
  const rows = [];
  return new Map([...depths].map(([id, depth]) => {
    rows[depth] = (rows[depth] ?? -1) + 1;
    return [id, { x: 1 + depth * (boxWidth + columnGap), y: 1 + rows[depth] * (boxHeight + rowGap) }];
  }));
}

/** @type {(graded: Graded, truth: Truth) => Child} */
export function graph({ report, nameOf }, truth) {
  const places = layOut(truth);
  /** @param {string} text */
  const fit = (text) => text.length > boxLetters ? "…" + text.slice(1 - boxLetters) : text;
  const edges = truth.edges.map(({ cause, effect }) => {
    const [from, to] = [places.get(cause), places.get(effect)];
    if (!from || !to) return null;
    const [x, y, endY] = [from.x + boxWidth, from.y + boxHeight / 2, to.y + boxHeight / 2];
    return svg("path", { d: `M${x} ${y}C${x + columnGap / 2} ${y} ${to.x - columnGap / 2} ${endY} ${to.x} ${endY}m-6 -3l6 3l-6 3` });
  });
  const boxes = [...places].map(([id, { x, y }]) => {
    const [node, tone] = [truth.nodes[id], report.breakdown[id]?.matched ? "hit" : "missed"];
    const [what, how = ""] = nameOf(id).split(/ \((.*)\)$/);
    return svg(
      "g",
      { transform: `translate(${x} ${y})`, "data-tone": tone },
      svg("title", {}, `${nameOf(id)}, ${tone}: ${node.expected_ioc} in ${node.required_artifact}`),
      svg("rect", { width: boxWidth, height: boxHeight, rx: 5 }),
      svg("text", { x: 10, y: 19, class: "name" }, `${tone === "hit" ? "✓" : "✗"} ${fit(what)}`),
      svg("text", { x: 10, y: 35, class: "how" }, fit(how)),
      svg("text", { x: 10, y: how ? 51 : 43 }, fit(node.expected_ioc)),
    );
  });
  const width = Math.max(...[...places.values()].map(({ x }) => x)) + boxWidth + 1;
  const height = Math.max(...[...places.values()].map(({ y }) => y)) + boxHeight + 1;
  const label = "The answer key as a graph. The table below has the same facts.";
  return h(
    "div",
    { class: "scroll", tabindex: 0 },
    svg("svg", { class: "graph", width, height, role: "img", "aria-label": label }, edges, boxes),
  );
}
