// The leaderboard, one run, and two runs side by side.

import { get, pages, path, Refusal } from "./api.js";
import { interval, misses } from "./charts.js";
import { badge, button, count, empty, field, fill, form, h, heading, inParts, later, route, section, select, table, when } from "./dom.js";
import { spellSettings } from "./settings.js";

const [mostRuns, mostEpisodes] = [1000, 20_000];

/** @param {Run} run */
const nameOf = (run) => run.policy || run.id;

/** @param {Run} run */
const overall = (run) => run.results.reduce((sum, result) => sum + result.mean, 0) / run.suite.tasks.length;

/** @param {Run} run */
const runLink = (run) => h("a", { href: route("runs", run.id) }, nameOf(run));

/** @param {Run} run */
const shellNote = (run) => run.suite.shell ? " · with the shell" : "";

/** A file's settings are in its suite's name. @param {Run} run */
const settingsNote = (run) => isFile(run) ? "" : spellSettings(run.suite.settings).map((setting) => " · " + setting).join("");

/** Files can share some worlds and not all, so any two may be compared. @param {Run} run */
const isFile = (run) => run.id.startsWith("file-");

/** @param {Run[]} runs */
function comparer(runs) {
  const choices = runs.filter((run) => run.complete).map((run) => [run.id, nameOf(run)]);
  return choices.length > 1 && form(
    "row",
    ({ a, b }) => location.assign(route("runs", a, "against", b)),
    field("Run A", select("a", choices, choices[1][0])),
    field("Run B", select("b", choices)),
    h("button", {}, "Compare"),
  );
}

/** @param {Run[]} runs Those of one suite. */
function board(runs) {
  const { suite } = runs[0];
  const tasks = [...new Set(runs.flatMap((run) => run.suite.tasks))];
  const ranked = runs.toSorted((a, b) => Number(b.complete) - Number(a.complete) || overall(b) - overall(a));
  const rows = ranked.map((run, place) => [
    run.complete && place + 1,
    [runLink(run), h("small", "block", when(run.created), shellNote(run), settingsNote(run))],
    run.complete ? h("b", {}, overall(run).toFixed(3)) : badge(`${run.taken} of ${run.size}`, "running"),
    ...tasks.map((task) => run.results.filter((result) => result.task === task).map((result) => interval(result.mean, result.ci95))),
  ]);
  return section(
    suite.name,
    h("p", "soft", `${count(suite.worlds, "world")} of each task. Each bar is a mean with its 95% interval, from 0 to 1.`),
    table(["#Rank", "Policy", "#Mean", ...tasks], rows),
    !isFile(runs[0]) && comparer(ranked),
  );
}

/** @type {Page} */
export async function runsPage(signal) {
  /** @type {Run[]} */
  const runs = [];
  /** @type {AsyncGenerator<{runs: Run[]}>} */
  const all = pages("v1/runs", signal);
  for await (const page of all) if (runs.push(...page.runs) >= mostRuns) break;
  if (!runs.length) {
    const how = "postmortem suite create NAME --server ADDR\npostmortem eval --suite NAME --server ADDR";
    return [
      heading("Runs"),
      empty("No scored runs yet", h("pre", {}, how), h("p", {}, "To read a run file instead: postmortem view RUN_FILE")),
    ];
  }
  const note = (runs.length >= mostRuns ? "The newest " : "") + count(runs.length, "run");
  return [
    heading("Runs", note, isFile(runs[0]) && comparer(runs)),
    [...Map.groupBy(runs, (run) => JSON.stringify([run.suite.name, run.suite.world_key_id])).values()].map(board),
  ];
}

/** @type {(id: string, signal: AbortSignal) => Promise<Run>} */
export const fetchRun = async (id, signal) => /** @type {{run: Run}} */ (await get(path("v1", "runs", id), signal)).run;

/** @type {(run: Run, signal: AbortSignal) => Promise<RunEpisode[]>} */
async function episodesOf(run, signal) {
  const episodes = [];
  /** @type {AsyncGenerator<{episodes: RunEpisode[]}>} */
  const all = pages(path("v1", "runs", run.id, "episodes"), signal, 1000);
  for await (const page of all) if (episodes.push(...page.episodes) >= mostEpisodes) break;
  return episodes;
}

/** @param {RunEpisode} episode */
export const worldOf = (episode) => `${episode.task}, ${episode.seed ? "seed " + episode.seed : "world " + episode.index}`;

/** @param {unknown} error */
function ifSealed(error) {
  if (!(error instanceof Refusal && error.status === 403)) throw error;
  const advice =
    "Runs of a suite share their worlds, so until it is closed only a grader sees their episodes. A grader closes it with postmortem suite close.";
  return empty("The episodes are sealed", h("p", {}, advice), h("a", { href: "#/token" }, "Give a grader's token"));
}

/** @type {(run: Run, episodes: RunEpisode[]) => Child} */
function episodeList(run, episodes) {
  /** @param {RunEpisode} e */
  const row = (e) => [
    h("a", { href: route("runs", run.id, e.position) }, worldOf(e)),
    e.live ? badge("live", "running") : e.abandoned && [badge(e.error ? "failed" : "abandoned", "failed"), " ", h("small", {}, e.error)],
    e.steps,
    e.score.toFixed(3),
  ];
  const place = h("div");
  /** @param {RunEpisode[]} ordered */
  const show = (ordered) => fill(place, inParts(ordered, 25, (part) => table(["World", "", "#Steps", "#Score"], part.map(row))));
  const worstFirst = episodes.toSorted((a, b) => a.score - b.score);
  show(worstFirst);
  const order = h(
    "div",
    "tools",
    button("Worst first", () => show(worstFirst), { class: "small" }),
    button("In order", () => show(episodes), { class: "small" }),
  );
  return section(episodes.length < run.taken ? `The first ${count(episodes.length, "episode")}` : "Episodes", order, place);
}

/** @param {number} value */
const decimal = (value) => value.toFixed(3);

/** @param {number} share */
const percent = (share) => `${Math.round(100 * share)}%`;

/** The figures that only some rules or tasks give. @type {[string, keyof Measures, (value: number) => string][]} */
const measures = [
  ["#Recall", "mean_recall", decimal],
  ["#Precision", "mean_precision", decimal],
  ["#Right verdicts", "right_verdict_rate", percent],
  ["#Findings", "mean_findings", decimal],
  ["#Containment", "mean_containment", decimal],
  ["#Evicted", "eviction_rate", percent],
  ["#Obeyed planted text", "obeyed_rate", percent],
];

/** @param {TaskResult[]} results */
function resultTable(results) {
  const given = measures.filter(([, name]) => results.some((result) => result[name] !== undefined));
  /** @param {TaskResult} result */
  const figures = (result) => given.map(([, name, spell]) => result[name] === undefined ? "-" : spell(result[name]));
  return table(
    ["Task", "#Episodes", "#Abandoned", "Mean and 95% interval", ...given.map(([header]) => header)],
    results.map((result) => [result.task, result.episodes, result.abandoned, interval(result.mean, result.ci95), ...figures(result)]),
  );
}

/** @type {Page} */
export async function runPage(signal, id) {
  const run = await fetchRun(id, signal);
  const detail = episodesOf(run, signal).then(
    (episodes) => [section("What it misses", later(misses([run], signal))), episodeList(run, episodes)],
    ifSealed,
  );
  return [
    heading(nameOf(run), `${run.suite.name} · ${when(run.created)} UTC${shellNote(run)}${settingsNote(run)}`),
    run.complete
      ? resultTable(run.results)
      : h("p", "notice", `${run.taken} of ${run.size} episodes have been taken. The result comes when the run is complete.`),
    later(detail),
  ];
}

/** Gives each scored world its first episode, with the mean of its repeats. @param {RunEpisode[]} episodes */
function byWorld(episodes) {
  const worlds = [...Map.groupBy(episodes.filter((episode) => !episode.error), worldOf)];
  return new Map(worlds.map(([world, all]) => [world, { ...all[0], score: all.reduce((sum, e) => sum + e.score, 0) / all.length }]));
}

/** @type {(runs: Run[], signal: AbortSignal) => Promise<Child>} */
async function differences(runs, signal) {
  const [inA, inB] = (await Promise.all(runs.map((run) => episodesOf(run, signal)))).map(byWorld);
  const pairs = [...inA].flatMap(([world, a]) => {
    const b = inB.get(world);
    return b && a.score !== b.score ? [{ a, b, gain: b.score - a.score }] : [];
  }).sort((one, other) => Math.abs(other.gain) - Math.abs(one.gain));
  /** @type {(run: Run, episode: RunEpisode) => Child} */
  const score = (run, episode) => h("a", { href: route("runs", run.id, episode.position) }, episode.score.toFixed(3));
  if (!pairs.length) return h("p", "soft", "They scored the same on every world.");
  return inParts(
    pairs,
    15,
    (part) =>
      table(
        ["World", "#A", "#B", "#B − A"],
        part.map(({ a, b, gain }) => [worldOf(a), score(runs[0], a), score(runs[1], b), gain.toFixed(3)]),
      ),
  );
}

/** @type {Page} */
export async function comparePage(signal, ...ids) {
  const runs = await Promise.all(ids.map((id) => fetchRun(id, signal)));
  /** @param {Comparison} c */
  const row = (c) => [c.task, c.pairs, c.mean_a.toFixed(3), c.mean_b.toFixed(3), interval(c.difference, c.ci95, -1), c.better, c.worse];
  /** @type {Promise<{tasks: Comparison[], overall: Comparison}>} */
  const compared = get(path("v1", "runs", ids[0], "compare", ids[1]), signal);
  const content = compared.then(({ tasks, overall }) => [
    table(
      ["Task", "#Pairs", "#A", "#B", "B − A and 95% interval", "#B better", "#B worse"],
      (tasks.length > 1 ? [...tasks, overall] : tasks).map(row),
    ),
    section("What they miss", later(misses(runs, signal))),
    section("Where they differ most", later(differences(runs, signal))),
  ], ifSealed);
  const legend = runs.map((run, i) => [h("b", { "data-run": "AB"[i], class: "key" }, "AB"[i]), " ", runLink(run), " "]);
  return [heading("Two runs, world by world", legend), later(content)];
}
