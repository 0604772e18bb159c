// What one or two runs miss, by stage and technique.

import { pages, path } from "./api.js";
import { count, empty, h, words } from "./dom.js";
import { families } from "./families.js";
import { sum } from "./figures.js";

// A server replays each episode for this, so a very long run is sampled from its start.
const mostTallied = 3000;

/** @type {(run: Run, pairedWith: Run | undefined, signal: AbortSignal) => Promise<TallyPage[]>} */
async function tallyPages(run, pairedWith, signal) {
  const read = [];
  /** @type {AsyncGenerator<TallyPage>} */
  const all = pages(path("v1", "runs", run.id, "tally"), signal, undefined, pairedWith && { paired_with: pairedWith.id });
  for await (const page of all) {
    read.push(page);
    if (sum(read, (own) => own.episodes) >= mostTallied) break;
  }
  return read;
}

/** Adds up the tallies of each stage and name. @param {TallyPage[]} read */
function byName(read) {
  const groups = Map.groupBy(read.flatMap((page) => page.tallies), (tally) => `${tally.stage} ${tally.name}`);
  /** @type {(tallies: Tally[]) => Tally} */
  const total = (tallies) => ({
    ...tallies[0],
    technique: [...new Set(tallies.map((tally) => tally.technique))].join(" "),
    nodes: sum(tallies, (tally) => tally.nodes),
    found: sum(tallies, (tally) => tally.found),
  });
  return new Map([...groups].map(([key, tallies]) => [key, total(tallies)]));
}

/** @param {Tally | undefined} tally */
const missed = (tally) => tally ? 1 - tally.found / tally.nodes : 0;

/** The label is empty for a run on its own. @type {(tally: Tally | undefined, label: string) => Child} */
const bar = (tally, label) =>
  h(
    "div",
    "miss",
    h("span", { class: "track", "data-run": label || null, "--share": `${100 * missed(tally)}%` }),
    h("small", {}, label, " ", tally ? `${tally.nodes - tally.found} of ${tally.nodes} missed` : "none"),
  );

/** @type {(totals: Map<string, Tally>[], stageOrder: string[]) => Child} */
function stageCards(totals, stageOrder) {
  const known = [...new Map(totals.flatMap((total) => [...total]))];
  /** @param {string} key */
  const worst = (key) => Math.max(...totals.map((total) => missed(total.get(key))));
  /** @type {(entry: [string, Tally]) => Child} */
  const row = ([key, { name, technique }]) =>
    h(
      "li",
      {},
      h("span", {}, words(name || "other facts"), " ", h("small", {}, technique)),
      h("div", {}, totals.map((total, i) => bar(total.get(key), totals.length > 1 ? "AB"[i] : ""))),
    );
  const stages = [...Map.groupBy(known, ([, tally]) => tally.stage)].sort(([a], [b]) => stageOrder.indexOf(a) - stageOrder.indexOf(b));
  return h(
    "div",
    "stages",
    stages.map(([stage, own]) =>
      h("div", "card", h("h3", {}, words(stage)), h("ul", {}, own.sort(([a], [b]) => worst(b) - worst(a)).map(row)))
    ),
  );
}

/** @type {(read: TallyPage[], isPaired: boolean) => string} */
function scopeOf(read, isPaired) {
  const tallied = sum(read, (page) => page.tallied_episodes);
  const scope = isPaired ? `${count(tallied, "pair")} of graded episodes, each on one world` : count(tallied, "graded episode");
  const isCut = !!read.at(-1)?.next_page_token;
  return isCut ? `${scope}, among the first ${count(sum(read, (page) => page.episodes), "episode")}` : scope;
}

/** Two runs are counted only on the worlds where both have a grade. @type {(runs: Run[], signal: AbortSignal) => Promise<Child>} */
export async function misses(runs, signal) {
  const read = await Promise.all(runs.map((run, i) => tallyPages(run, runs[1 - i], signal)));
  const totals = read.map(byName);
  if (!totals[0].size) {
    return empty("Nothing to chart", h("p", {}, "Only graded episodes of the intrusion and breach tasks have stages and techniques."));
  }
  const scope = scopeOf(read[0], runs.length > 1);
  return h(
    "div",
    "stack",
    families(read),
    h("p", "soft", `How many of each technique's facts were missed, over ${scope}. A longer bar is worse.`),
    stageCards(totals, read[0][0].stage_order),
  );
}
