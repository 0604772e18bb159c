// The part of a grade that only a site has: how the plan fared.

import { badge, h, section, table, words } from "./dom.js";
import { plain } from "./steps.js";

/** @type {(report: Grade) => Child} */
export function planMeasures(report) {
  const { findings, containment, evicted, warranted_remedies, needless_remedies, harmful_remedies } = report;
  if (findings === undefined) return null;
  const outcome = containment !== undefined && `, containment ${containment.toFixed(3)}, ${evicted ? "evicted" : "not evicted"}`;
  return [
    h("p", {}, `Findings ${findings.toFixed(3)}`, outcome),
    h("p", {}, `Remedies: ${warranted_remedies} warranted, ${needless_remedies} needless, ${harmful_remedies} harmful`),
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
  return needs.map((need) => h("div", {}, choices(need.any_of).map((choice, i) => [i > 0 && ", or ", choice])));
}

/** @type {(report: Grade, key?: Eviction | null) => Child} */
export function footholds(report, key) {
  const rows = (report.footholds ?? []).map(({ id, family, technique, closed }) => [
    h("code", {}, id),
    [words(family), " ", h("small", {}, technique)],
    ...key ? [needsOf(id, key)] : [],
    closed ? badge("closed", "hit") : badge("open", "missed"),
  ]);
  return rows.length > 0 && section("Footholds", table(["Foothold", "Family", ...key ? ["Closed by"] : [], "Result"], rows));
}
