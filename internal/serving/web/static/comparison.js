// Two runs side by side. The server pairs the worlds and gives every figure, as `postmortem compare` does.

import { get, pages, path } from "./api.js";
import { differenceInterval } from "./charts.js";
import { count, fill, h, heading, inParts, later, problem, route, section, table } from "./dom.js";
import { decimal, signed } from "./figures.js";
import { misses } from "./misses.js";
import { fetchRun, ifSealed, leftOut, runBadges, runLink, worldOf } from "./runs.js";
import { spellDifferences } from "./run_settings.js";

// A server makes each site again to compare evictions, so a very large suite is cut short.
const mostSites = 3000;

/** @type {(comparisons: Comparison[], pairsHeader: string) => Child} */
function comparisonTable(comparisons, pairsHeader) {
  /** @param {Comparison} c */
  const row = (c) => [c.task, c.pairs, decimal(c.mean_a), decimal(c.mean_b), differenceInterval(c), c.better, c.worse];
  return table(["Task", pairsHeader, "#A", "#B", "B − A and 95% interval", "#B better", "#B worse"], comparisons.map(row));
}

/** @param {Comparison} overall */
function headline({ pairs, mean_a, mean_b, difference, ci95: [low, high] }) {
  const interval = pairs > 1 && ` with a 95% interval of ${signed(low)} to ${signed(high)}`;
  return h(
    "p",
    "headline",
    h("b", {}, `B − A = ${signed(difference)}`),
    interval,
    h(
      "span",
      "block soft",
      `A's mean is ${decimal(mean_a)} and B's is ${decimal(mean_b)}, on the ${count(pairs, "world")} that both scored.`,
    ),
  );
}

/** @type {(runs: Run[], compared: ComparedRuns) => Child} */
function differenceList([a, b], { differences, overall }) {
  if (!differences.length) return h("p", "soft", "They scored the same on every paired world.");
  /** @type {(run: Run, score: number, position?: number) => Child} */
  const link = (run, score, position) =>
    position === undefined ? decimal(score) : h("a", { href: route("runs", run.id, position) }, decimal(score));
  /** @param {WorldDifference} world */
  const row = (world) => [
    worldOf(world),
    link(a, world.score_a, world.position_a),
    link(b, world.score_b, world.position_b),
    signed(world.difference),
  ];
  const differing = overall.better + overall.worse;
  return [
    differences.length < differing && h("p", "soft", `The largest ${differences.length} of ${count(differing, "difference")}.`),
    inParts(differences, 15, (part) => table(["World", "#A", "#B", "#B − A"], part.map(row))),
  ];
}

/** Says what the figures lack, if they do not cover every site. @type {(page: EvictionPage, isReading: boolean) => Child} */
function sitesCovered({ checked_sites, sites }, isReading) {
  const part = `the first ${checked_sites.toLocaleString("en")} of ${count(sites, "site")}`;
  const text = isReading
    ? `Still counting: these figures cover ${part}.`
    : `These figures cover only ${part}. For them all, download both runs and give the files to postmortem view.`;
  return checked_sites < sites && h("p", { class: "notice", "data-tone": isReading ? "running" : "partial" }, text);
}

/** @type {(page: EvictionPage, isReading: boolean) => Child} */
function evictionsSoFar(page, isReading) {
  const { evictions, sites, ungraded_sites } = page;
  if (!evictions.length && !sites) return null;
  return section(
    "Evictions",
    h("p", "soft", "The share of the compromised sites from which each run evicted the intruder."),
    sitesCovered(page, isReading),
    evictions.length > 0 ? comparisonTable(evictions, "#Sites") : !isReading && h("p", {}, "None of these sites had an intruder."),
    ungraded_sites > 0 &&
      h("p", "soft", `${ungraded_sites} of these sites may be clean. Neither run has a grade there, so they count as not evicted.`),
  );
}

/** A server goes through a few sites in each call, and the figures are drawn as they come. @type {(address: string, signal: AbortSignal) => Child} */
function evictionSection(address, signal) {
  const place = h("div");
  const read = async () => {
    /** @type {AsyncGenerator<EvictionPage>} */
    const all = pages(address, signal, undefined, { only_evictions: "true" });
    let last;
    try {
      for await (last of all) {
        const isReading = !!last.next_page_token && last.checked_sites < mostSites;
        fill(place, evictionsSoFar(last, isReading));
        if (!isReading) break;
      }
    } catch (error) {
      fill(place, last ? evictionsSoFar(last, false) : section("Evictions"), problem(error));
    }
  };
  read();
  return place;
}

/** @type {Page} */
export async function comparisonPage(signal, idA, idB) {
  const runs = await Promise.all([idA, idB].map((id) => fetchRun(id, signal)));
  const address = path("v1", "runs", idA, "compare", idB);
  /** @param {ComparedRuns} compared */
  const draw = (compared) => {
    const { tasks, overall, left_out, differing_settings } = compared;
    return [
      headline(overall),
      comparisonTable(tasks.length > 1 ? [...tasks, overall] : tasks, "#Pairs"),
      leftOut(left_out),
      differing_settings.length > 0 && h("p", "soft after", `The runs differ in: ${spellDifferences(differing_settings)}.`),
      evictionSection(address, signal),
      section("What they miss", later(misses(runs, signal))),
      section("Where they differ most", differenceList(runs, compared)),
    ];
  };
  /** @type {(run: Run, index: number) => Child} */
  const legend = (run, i) => h("span", "legend", h("b", { "data-run": "AB"[i], class: "key" }, "AB"[i]), " ", runLink(run), runBadges(run));
  const compared = get(address, signal).then(draw, ifSealed);
  const swap = h("a", { class: "button", href: route("runs", idB, "against", idA) }, "Swap A and B");
  return [heading("Two runs, world by world", runs.map(legend), swap), h("div", "compared", later(compared))];
}
