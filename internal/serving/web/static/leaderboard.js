// The list of runs, ranked on the worlds that they share.

import { pages } from "./api.js";
import { scoreInterval } from "./charts.js";
import { count, empty, field, form, h, heading, route, section, select, table } from "./dom.js";
import { decimal } from "./figures.js";
import { foldedIfMany, isFile, leftOut, nameOf, optionsNote, runBadges, runLink, timeNote, worldsOf } from "./runs.js";

const mostRuns = 1000;

/** @typedef {(id: string) => Run} FindRun */

/** @type {(runs: Run[], a: Run, b: Run) => Child} */
function comparer(runs, a, b) {
  const choices = runs.map((run) => [run.id, nameOf(run)]);
  /** @param {Record<string, string>} chosen */
  const compare = (chosen) => {
    if (chosen.a === chosen.b) throw new Error("Choose two different runs.");
    location.assign(route("runs", chosen.a, "against", chosen.b));
  };
  return runs.length > 1 && form(
    "row comparer",
    compare,
    field("Run A", select("a", choices, a.id)),
    field("Run B", select("b", choices, b.id)),
    h("button", {}, "Compare"),
  );
}

/** Runs with the same mean share a rank. @type {(entry: LeaderboardEntry, entries: LeaderboardEntry[]) => number | null} */
function rankOf({ mean }, entries) {
  const means = entries.flatMap((entry) => entry.mean ?? []);
  return mean === undefined || entries.length < 2 ? null : 1 + means.filter((other) => other > mean).length;
}

/** @type {(entry: LeaderboardEntry, run: Run) => Child} */
function runCell(entry, run) {
  const [counted, scored] = [worldsOf(entry.results), worldsOf(run.results)];
  return [
    runLink(run),
    runBadges(run),
    h("small", "block", timeNote(run), optionsNote(run)),
    counted < scored && h("small", "block", `Ranked on ${counted} of the ${scored} worlds that it scored`),
  ];
}

/** @type {(entries: LeaderboardEntry[], find: FindRun) => Child} */
function ranking(entries, find) {
  const tasks = entries[0].results.map((result) => result.task);
  /** @param {LeaderboardEntry} entry */
  const row = (entry) => [
    rankOf(entry, entries),
    runCell(entry, find(entry.run_id)),
    entry.mean !== undefined && h("b", {}, decimal(entry.mean)),
    ...tasks.map((_, i) => entry.results[i] && scoreInterval(entry.results[i])),
  ];
  return h("div", "ranking", table(["#Rank", "Run", "#Mean", ...tasks], entries.map(row)));
}

const barsNote = () => h("p", "soft bars-note", "Each bar is a mean with its 95% interval, from 0 to 1.");

/** A suite's complete runs all have a score on each of its worlds. @type {(runs: Run[], find: FindRun) => Child} */
function suiteBoard(runs, find) {
  const { suite } = runs[0];
  const entries = runs.map(({ id, mean, results }) => ({ run_id: id, mean, results })).sort((a, b) => (b.mean ?? -1) - (a.mean ?? -1));
  const complete = runs.filter((run) => run.complete);
  const [newest, previous] = complete;
  return section(
    suite.name,
    h("p", "soft", `${count(suite.worlds, "world")} of each task. A run is ranked once it is complete, and an abandoned episode scores 0.`),
    ranking(entries, find),
    complete.length > 0 && barsNote(),
    comparer(complete, previous, newest),
  );
}

/** @type {(board: Leaderboard) => string} */
function basisOf({ entries, worlds, unranked }) {
  if (entries.length > 1) {
    return `Ranked on the ${count(worlds, "world")} that ${entries.length > 2 ? `all ${entries.length}` : "both"} runs scored.`;
  }
  if (!worlds) return "Not ranked: no episode of this run has a score.";
  return unranked.length ? "Not ranked: this run shares no scored world with another." : `${count(worlds, "world")} scored.`;
}

/** @type {(unranked: UnrankedRun[], find: FindRun) => Child} */
function unrankedList(unranked, find) {
  /** @type {(group: [string, UnrankedRun[]]) => Child} */
  const item = ([reason, group]) => h("li", {}, foldedIfMany(group.map(({ run_id }) => nameOf(find(run_id))), "run", ", "), ": ", reason);
  const groups = [...Map.groupBy(unranked, (run) => run.reason)];
  return groups.length > 0 && h("div", "notice", h("h3", {}, "Not in this table"), h("ul", "plain", groups.map(item)));
}

/** Names together the tasks that have as many worlds and the same rules. @param {TaskResult[]} results */
function sharedWork(results) {
  /** @param {TaskResult[]} alike */
  const spell = (alike) => {
    const [{ worlds, rules }, tasks] = [alike[0], alike.map((result) => result.task).join(", ")];
    return `${count(worlds, "world")} of ${alike.length > 1 ? "each of " : ""}${tasks} (${rules} rules)`;
  };
  return [...Map.groupBy(results, ({ worlds, rules }) => `${worlds} ${rules}`).values()].map(spell).join("; ");
}

/** @type {(board: Leaderboard, find: FindRun) => Child} */
function fileBoard(board, find) {
  const { results } = board.entries[0];
  return section(
    board.title,
    h("p", {}, basisOf(board)),
    ranking(board.entries, find),
    results.length > 0 && [barsNote(), h("p", "soft", `The mean is over ${sharedWork(results)}.`)],
    leftOut(board.left_out),
    unrankedList(board.unranked, find),
  );
}

function noRuns() {
  const how = "postmortem suite create NAME --server ADDR\npostmortem eval --suite NAME --server ADDR";
  return empty("No scored runs yet", h("pre", {}, how), h("p", {}, "To read a run file instead: postmortem view RUN_FILE"));
}

/** @type {Page} */
export async function leaderboardPage(signal) {
  const [runs, boards] = /** @type {[Run[], Leaderboard[]]} */ ([[], []]);
  /** @type {AsyncGenerator<{runs: Run[], leaderboards: Leaderboard[]}>} */
  const all = pages("v1/runs", signal);
  for await (const page of all) {
    runs.push(...page.runs);
    boards.push(...page.leaderboards);
    if (runs.length >= mostRuns) break;
  }
  if (!runs.length) return [heading("Runs"), noRuns()];
  const byId = new Map(runs.map((run) => [run.id, run]));
  /** @type {FindRun} */
  const find = (id) => /** @type {Run} */ (byId.get(id));
  if (isFile(runs[0])) {
    return [heading("Runs", count(runs.length, "run"), comparer(runs, runs[0], runs[1])), boards.map((board) => fileBoard(board, find))];
  }
  const suites = [...Map.groupBy(runs, (run) => run.suite.name).values()];
  const note = (runs.length >= mostRuns ? "The newest " : "") + count(runs.length, "run");
  return [heading("Runs", note), suites.map((own) => suiteBoard(own, find))];
}
