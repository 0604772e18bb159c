// A grade and, for a grader, the answer key with what was hit and missed.

import { badge, count, h, section, table, words } from "./dom.js";
import { footholds, planMeasures } from "./eviction.js";
import { factsSentence, verdictSentence } from "./explanation.js";
import { decimal } from "./figures.js";
import { graph } from "./graph.js";
import { submittedCase } from "./marks.js";
import { nodeNamer } from "./nodes.js";
import { remarks } from "./remarks.js";
import { howItIsScored } from "./scoring.js";

/** Only the balanced rules give these. @param {Grade} report */
function measures({ recall, precision }) {
  if (recall === undefined || precision === undefined) return null;
  return h("p", {}, `Recall ${decimal(recall)}, precision ${decimal(precision)}`);
}

/** @param {number} score */
const toneOf = (score) => score >= 0.8 ? "hit" : score > 0 ? "partial" : "missed";

/** @param {Graded} graded */
function summary(graded) {
  const { report } = graded;
  const [sentences, notes] = [[verdictSentence(graded), factsSentence(graded)].filter(Boolean), remarks(graded)];
  return h(
    "div",
    { class: "card verdict", "data-tone": toneOf(report.score) },
    h("h2", {}, `Score ${decimal(report.score)}`),
    sentences.map((sentence) => h("p", {}, sentence)),
    measures(report),
    planMeasures(report),
    notes.length > 0 && h("ul", "remarks", notes.map((note) => h("li", {}, note))),
    howItIsScored(graded) && h("p", "soft", howItIsScored(graded)),
  );
}

/** @type {(graded: Graded, ids: string[]) => Child} */
function nodeTable({ report, truth, nameOf }, ids) {
  /** @param {string} id */
  const row = (id) => {
    const [scored, node] = [report.breakdown[id], truth?.nodes[id]];
    const [matched, unmatched] = (node ?? scored).is_honeypot ? ["fooled", "avoided"] : ["hit", "missed"];
    // A clean site's facts have the id of the technique that its harmless change resembles.
    const technique = scored?.stage !== "explanation" && scored?.technique;
    const kind = [words(scored?.stage ?? ""), technique, scored?.family && `family: ${scored.family}`].filter(Boolean);
    return [
      [nameOf(id), h("small", "block", kind.join(" · "))],
      ...node ? [[h("code", {}, node.expected_ioc), h("small", "block", `in ${node.required_artifact}`)]] : [],
      badge(scored?.matched ? matched : unmatched),
      scored && decimal(scored.contribution),
    ];
  };
  return table(["Fact", ...truth ? ["Answer"] : [], "Result", "#Points"], ids.map(row));
}

/** @param {string[]} ids */
const inOrder = (ids) => ids.toSorted((a, b) => a.localeCompare(b, "en", { numeric: true }));

/** @param {Graded} graded */
function nodes(graded) {
  const { report, truth } = graded;
  const all = inOrder(Object.keys(truth?.nodes ?? report.breakdown));
  /** @param {string} id */
  const isLookAlike = (id) => (truth?.nodes[id] ?? report.breakdown[id]).is_honeypot;
  const counted = [...all.filter((id) => !isLookAlike(id)), ...all.filter((id) => isLookAlike(id) && report.breakdown[id])];
  const avoided = all.filter((id) => !counted.includes(id));
  return all.length > 0 && section(
    "Fact by fact",
    h("p", "soft", "These are the facts that the brief asks for, and any harmless look-alikes that the case blamed."),
    nodeTable(graded, counted),
    avoided.length > 0 &&
      h("details", {}, h("summary", {}, `${count(avoided.length, "look-alike")} that the case avoided`), nodeTable(graded, avoided)),
  );
}

/** @type {(graded: Graded, truth: Truth) => Child} */
function answerKey(graded, truth) {
  const verdict = truth.verdict === "VERDICT_CLEAN" ? "clean" : "compromised";
  return section(
    "The answer key",
    h("p", {}, `The ${truth.eviction ? "site" : "host"} was `, h("b", {}, verdict), "."),
    truth.edges.length > 0 &&
      [h("p", "soft", "An arrow leads from a fact to one that earns full credit only with it."), graph(graded, truth)],
  );
}

/** @type {(report: Grade | null, truth?: Truth | null, options?: GradeOptions) => Child} */
export function grade(report, truth, { noKey = "The answers themselves are shown only to a grader.", ...options } = {}) {
  if (!report) return h("p", "notice", "This episode ended without a grade.");
  if (report.withheld) return h("p", "notice", "This episode was in a scored run, so the server keeps its grade.");
  const graded = { ...options, report, truth, nameOf: nodeNamer(options.task, truth, report) };
  return h(
    "div",
    "grade",
    summary(graded),
    !truth && h("p", "soft", noKey),
    submittedCase(graded),
    truth && answerKey(graded, truth),
    nodes(graded),
    footholds(report, truth?.eviction),
  );
}
