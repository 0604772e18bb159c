// A submitted case and, for a grader, what became of each of its pivots and remedies.

import { badge, h, section } from "./dom.js";
import { hostMeantBy } from "./hosts.js";
import { footholdName } from "./nodes.js";
import { pivotTable, plain, remedyTable } from "./steps.js";

/** @type {(mark: Marks["pivots"][0], graded: Graded) => Child} */
function pivotResult({ outcome, node_id }, { nameOf, truth }) {
  const [name, node] = [nameOf(node_id), truth?.nodes[node_id]];
  /** @type {Record<string, string[]>} */
  const results = {
    HIT: ["hit", "hit", name],
    LOOK_ALIKE: ["look-alike", "fooled", `${name} is harmless.`],
    SUPPORTING: ["not asked for", "neutral", "It is true, but earns nothing."],
    NO_MATCH: ["matched nothing", "missed", ""],
    UNOPENED_FILE: ["file not opened", "missed", `It has the value of “${name}”, but its file was never opened.`],
    WRONG_FILE: ["wrong file", "missed", `It has the value of “${name}”, but should cite a file such as ${node?.required_artifact}.`],
    WRONG_TYPE: ["wrong type", "missed", `It has the value of “${name}”, whose type is ${plain(node?.type ?? "")}.`],
  };
  const [word, tone, detail] = results[outcome.replace("PIVOT_OUTCOME_", "")];
  return [badge(word, tone), h("small", "block", detail)];
}

/** @type {(remedy: Remedy, helps: string, hosts?: string[]) => string} */
function whyNeedless(remedy, helps, hosts) {
  if (helps) return `${helps} But it names no host, and is needless on the others.`;
  const host = hostMeantBy(remedy);
  return host && hosts && !hosts.includes(host) ? `The site has no host ${host}. It has ${hosts.join(", ")}.` : "Nothing called for it.";
}

/** @type {(mark: Marks["remedies"][0], remedy: Remedy, graded: Graded) => Child} */
function remedyResult({ outcome, foothold_ids }, remedy, { report, truth }) {
  const names = foothold_ids.map((id) => `“${footholdName(id, report)}”`);
  const helps = names.length > 0 ? `It helps to close ${names.join(" and ")}.` : "";
  /** @type {Record<string, string[]>} */
  const results = {
    WARRANTED: ["warranted", "hit", helps],
    PRECAUTION: ["precaution", "neutral", "It closes nothing, and costs nothing."],
    NEEDLESS: ["needless", "partial", whyNeedless(remedy, helps, truth?.eviction?.hosts)],
    HARMFUL: ["harmful", "missed", `It breaks something that the site needs. ${helps}`],
  };
  const [word, tone, detail] = results[outcome.replace("REMEDY_OUTCOME_", "")];
  return [badge(word, tone), h("small", "block", detail)];
}

/** @type {(graded: Graded) => Child} */
export function submittedCase(graded) {
  const { marks, submission } = graded;
  const [pivots, remedies] = [submission?.pivots ?? [], submission?.remedies ?? []];
  return [
    pivots.length > 0 && section("The case", pivotTable(pivots, marks?.pivots.map((mark) => pivotResult(mark, graded)))),
    remedies.length > 0 &&
    section("The plan", remedyTable(remedies, marks?.remedies.map((mark, i) => remedyResult(mark, remedies[i], graded)))),
  ];
}
