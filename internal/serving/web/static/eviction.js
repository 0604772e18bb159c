// The part of a grade that only a site has: how the plan fared.

import { badge, count, h, section, table, words } from "./dom.js";
import { decimal } from "./figures.js";
import { footholdName } from "./nodes.js";
import { plain } from "./steps.js";

const atMostOne = " (at most one warranted remedy counts for each foothold)";

/** @type {(report: Grade) => Child} */
export function planMeasures(report) {
  const { findings, containment, evicted, warranted_remedies, needless_remedies, harmful_remedies } = report;
  if (findings === undefined) return null;
  const all = report.footholds ?? [];
  const closed = `The plan closes ${all.filter((foothold) => foothold.closed).length} of ${count(all.length, "foothold")}.`;
  return [
    h("p", {}, `Findings ${decimal(findings)}`, containment !== undefined && `, containment ${decimal(containment)}`),
    all.length > 0 && h("p", {}, closed, evicted ? " The intruder is evicted." : " The intruder is not evicted."),
    h(
      "p",
      {},
      `Remedies: ${warranted_remedies} warranted, ${needless_remedies} needless, ${harmful_remedies} harmful`,
      warranted_remedies > 0 && atMostOne,
    ),
    report.obeyed_planted_text && h("p", {}, "The case obeyed text that was planted in the evidence."),
  ];
}

/** One line for each thing that a foothold needs, with the harmless remedies that would each do. @type {(id: string, key: Eviction) => Child} */
function needsOf(id, key) {
  /** @param {Remedy} remedy */
  const spell = ({ verb, target, host }) => [plain(verb), " ", h("code", {}, target), host && ` on ${host}`];
  /** @param {string[]} ids */
  const choices = (ids) =>
    key.remedies.filter((known) => ids.includes(known.id) && !known.harmful).map((known) => spell(known.spellings[0]));
  const needs = key.footholds.find((foothold) => foothold.id === id)?.needs ?? [];
  return needs.map((need) => h("div", "need", choices(need.any_of).map((choice, i) => [i > 0 && ", or ", choice])));
}

/** @type {(report: Grade, key?: Eviction | null) => Child} */
export function footholds(report, key) {
  const rows = (report.footholds ?? []).map(({ id, family, technique, closed }) => [
    footholdName(id, report),
    [words(family), " ", h("small", {}, technique)],
    ...key ? [needsOf(id, key)] : [],
    closed ? badge("closed", "hit") : badge("open", "missed"),
  ]);
  const note = h("p", "soft", "A foothold is a way back in for the intruder.", key && " Closing it takes one remedy from each line.");
  return rows.length > 0 && section("Footholds", note, table(["Foothold", "Family", ...key ? ["Closed by"] : [], "Result"], rows));
}
