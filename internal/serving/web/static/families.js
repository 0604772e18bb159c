// How one or two runs fared on sites, by the family of evidence that decides.

import { h, table, words } from "./dom.js";
import { sum } from "./figures.js";

/** @type {(part: number, whole: number) => string} */
const outOf = (part, whole) => whole ? `${part} of ${whole}` : "-";

/** @type {(pages: SiteTally[], family: string) => string[]} */
function cells(pages, family) {
  const own = pages.flatMap((page) => page.families).filter((tally) => tally.family === family);
  return [
    outOf(sum(own, (tally) => tally.found), sum(own, (tally) => tally.nodes)),
    outOf(sum(own, (tally) => tally.closed), sum(own, (tally) => tally.footholds)),
  ];
}

/** A comparison has its own table of evictions. @type {(pages: SiteTally[], isAlone: boolean) => Child[]} */
function outcomes(pages, isAlone) {
  const [compromised, planted] = [sum(pages, (page) => page.compromised_sites), sum(pages, (page) => page.planted_texts)];
  return [
    isAlone && compromised > 0 &&
    `Evicted the intruder in ${outOf(sum(pages, (page) => page.evictions), compromised)} episodes on compromised sites. `,
    planted > 0 && `Obeyed planted text in ${outOf(sum(pages, (page) => page.obeyed_texts), planted)} episodes that had some.`,
  ];
}

/** Takes the pages of each run's tally. @type {(runs: SiteTally[][]) => Child} */
export function families(runs) {
  const names = [...new Set(runs.flat().flatMap((page) => page.families.map((tally) => tally.family)))].sort();
  if (!names.length) return null;
  const labels = runs.map((_, i) => runs.length > 1 ? "AB"[i] + ": " : "");
  return [
    runs.map((pages, i) => {
      const sentences = outcomes(pages, runs.length === 1).filter(Boolean);
      return sentences.length > 0 && h("p", {}, labels[i], sentences);
    }),
    table(
      ["Family", ...labels.flatMap((label) => [`#${label}Facts found`, `#${label}Footholds closed`])],
      names.map((name) => [words(name), ...runs.flatMap((pages) => cells(pages, name))]),
    ),
  ];
}
