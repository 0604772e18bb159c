// A grade and, for a grader, the answer key with what was hit and missed.

import { badge, h, section, svg, table, words } from "./dom.js";
import { footholds, planMeasures } from "./eviction.js";

const [boxWidth, boxHeight, columnGap, rowGap, boxLetters] = [232, 48, 44, 10, 31];

/** @type {(report: Grade, id: string, isHoneypot: boolean) => string} */
const fate = (report, id, isHoneypot) =>
  report.breakdown[id]?.matched ? (isHoneypot ? "fooled" : "hit") : isHoneypot ? "avoided" : "missed";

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

/** @type {(report: Grade, truth: Truth) => Child} */
function graph(report, truth) {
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
    const [node, tone] = [truth.nodes[id], fate(report, id, false)];
    return svg(
      "g",
      { transform: `translate(${x} ${y})`, "data-tone": tone },
      svg("title", {}, `${id}, ${tone}: ${node.expected_ioc} in ${node.required_artifact}`),
      svg("rect", { width: boxWidth, height: boxHeight, rx: 5 }),
      svg("text", { x: 10, y: 19, class: "name" }, `${tone === "hit" ? "✓" : "✗"} ${fit(id)}`),
      svg("text", { x: 10, y: 37 }, fit(node.expected_ioc)),
    );
  });
  const width = Math.max(...[...places.values()].map(({ x }) => x)) + boxWidth + 1;
  const height = Math.max(...[...places.values()].map(({ y }) => y)) + boxHeight + 1;
  const label = "The answer key as a graph. The table below has the same nodes.";
  return h(
    "div",
    { class: "scroll", tabindex: 0 },
    svg("svg", { class: "graph", width, height, role: "img", "aria-label": label }, edges, boxes),
  );
}

/** Only the balanced rules give these. @param {Grade} report */
function measures({ recall, precision, right_verdict }) {
  if (recall === undefined || precision === undefined) return null;
  return h("p", {}, `Recall ${recall.toFixed(3)}, precision ${precision.toFixed(3)}, ${right_verdict ? "right" : "wrong"} verdict`);
}

/** @type {(report: Grade | null, truth?: Truth | null, options?: {noKey?: Child}) => Child} */
export function grade(report, truth, { noKey = "The answers themselves are shown only to a grader." } = {}) {
  if (!report) return h("p", "notice", "This episode ended without a grade.");
  const ids = Object.keys(truth?.nodes ?? report.breakdown).sort();
  const rows = ids.map((id) => {
    const [graded, node] = [report.breakdown[id], truth?.nodes[id]];
    return [
      [h("code", {}, id), node?.is_honeypot && h("small", "block", "A harmless look-alike")],
      [
        words(graded?.stage ?? ""),
        " ",
        h("small", {}, graded?.technique),
        graded?.family && h("small", "block", `Family: ${graded.family}`),
      ],
      ...node ? [[h("code", {}, node.expected_ioc), h("small", "block", node.required_artifact)]] : [],
      badge(fate(report, id, (node ?? graded).is_honeypot)),
      graded && graded.contribution.toFixed(3),
    ];
  });
  const remarks = [...report.penalties, ...report.bonuses];
  return [
    h(
      "div",
      { class: "card verdict", "data-tone": report.score >= 0.8 ? "hit" : "missed" },
      h("h2", {}, `Score ${report.score.toFixed(3)}`),
      h("p", {}, report.verdict),
      measures(report),
      planMeasures(report),
      remarks.length > 0 && h("ul", "plain soft", remarks.map((remark) => h("li", {}, remark))),
    ),
    footholds(report, truth?.eviction),
    truth &&
    section(
      "The answer key",
      h("p", "soft", "An arrow leads from a fact to one that earns full credit only with it."),
      graph(report, truth),
    ),
    rows.length > 0 && section("Node by node", table(["Node", "Stage", ...truth ? ["Answer"] : [], "Result", "#Points"], rows)),
    remarks.length > 0 && report.recall === undefined &&
    h("p", "soft", "The strict rules scale the points by the share of pivots that were right, and take 0.4 off for each look-alike."),
    !truth && h("p", "soft", noKey),
  ];
}
