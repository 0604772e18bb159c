// The two charts of runs: a mean within its interval, and what a policy misses.

import { pages, path } from "./api.js";
import { count, empty, h, words } from "./dom.js";
import { families } from "./families.js";

/** @type {(mean: number, ends: number[], lowest?: number) => Child} */
export function interval(mean, [low, high], lowest = 0) {
  /** @param {number} value */
  const along = (value) => `${100 * (value - lowest) / (1 - lowest)}%`;
  /** @param {number} value */
  const shown = (value) => (lowest < 0 && value > 0 ? "+" : "") + value.toFixed(3);
  return h(
    "div",
    "interval",
    h("b", {}, shown(mean)),
    h("span", { class: lowest < 0 ? "track signed" : "track", "--low": along(low), "--high": along(high), "--mean": along(mean) }),
    h("small", {}, `${shown(low)} to ${shown(high)}`),
  );
}

// Each episode is replayed for this, so a very long run is sampled from its start.
const mostTallied = 3000;

/** @type {(run: Run, signal: AbortSignal) => Promise<{episodes: number, byName: Map<string, Tally>, stageOrder: string[], sites: SiteTally[]}>} */
async function tallyOf(run, signal) {
  const total = { episodes: 0, byName: new Map(), stageOrder: /** @type {string[]} */ ([]), sites: /** @type {SiteTally[]} */ ([]) };
  /** @type {AsyncGenerator<SiteTally & {tallies: Tally[], episodes: number, stage_order: string[]}>} */
  const all = pages(path("v1", "runs", run.id, "tally"), signal);
  for await (const page of all) {
    total.stageOrder = page.stage_order;
    total.sites.push(page);
    for (const tally of page.tallies) {
      const key = `${tally.stage} ${tally.name}`, before = total.byName.get(key) ?? { nodes: 0, found: 0, technique: tally.technique };
      const technique = before.technique.includes(tally.technique) ? before.technique : `${before.technique} ${tally.technique}`;
      total.byName.set(key, { ...tally, technique, nodes: before.nodes + tally.nodes, found: before.found + tally.found });
    }
    if ((total.episodes += page.episodes) >= mostTallied) break;
  }
  return total;
}

/** One or two runs' misses, by stage and technique. @type {(runs: Run[], signal: AbortSignal) => Promise<Child>} */
export async function misses(runs, signal) {
  const totals = await Promise.all(runs.map((run) => tallyOf(run, signal)));
  const known = [...new Map(totals.flatMap((total) => [...total.byName]))];
  if (!known.length) {
    return empty("Nothing to chart", h("p", {}, "Only graded episodes of the intrusion and breach tasks have stages and techniques."));
  }
  /** @param {Tally | undefined} tally */
  const missed = (tally) => tally ? 1 - tally.found / tally.nodes : 0;
  /** @param {string} key */
  const worst = (key) => Math.max(...totals.map((total) => missed(total.byName.get(key))));
  /** @type {(tally: Tally | undefined, index: number) => Child} */
  const bar = (tally, index) =>
    h(
      "div",
      "miss",
      h("span", { class: "track", "data-run": runs.length > 1 && "AB"[index], "--share": `${100 * missed(tally)}%` }),
      h("small", {}, runs.length > 1 && "AB"[index] + " ", tally ? `${tally.nodes - tally.found} of ${tally.nodes}` : "none"),
    );
  /** @type {(entry: [string, Tally]) => Child} */
  const row = ([key, { name, technique }]) =>
    h(
      "li",
      {},
      h("span", {}, words(name || "other facts"), " ", h("small", {}, technique)),
      h("div", {}, totals.map((total, i) => bar(total.byName.get(key), i))),
    );
  const { stageOrder } = totals[0];
  const stages = [...Map.groupBy(known, ([, tally]) => tally.stage)].sort(([a], [b]) => stageOrder.indexOf(a) - stageOrder.indexOf(b));
  const scope = totals[0].episodes < runs[0].taken
    ? `the first ${count(totals[0].episodes, "episode")}`
    : count(totals[0].episodes, "episode");
  return [
    families(totals.map((total) => total.sites)),
    h("p", "soft", `The share of each technique's facts that was not proved, over ${scope}. A longer bar is worse.`),
    h(
      "div",
      "stages",
      stages.map(([stage, own]) =>
        h("div", "card", h("h3", {}, words(stage)), h("ul", {}, own.sort(([a], [b]) => worst(b) - worst(a)).map(row)))
      ),
    ),
  ];
}
