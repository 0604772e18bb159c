// One run: its results, what it misses, and its episodes.

import { pages, path } from "./api.js";
import { scoreInterval } from "./charts.js";
import { badge, button, count, fill, h, heading, inParts, later, route, section, table } from "./dom.js";
import { decimal, percent } from "./figures.js";
import { misses } from "./misses.js";
import { errorsOf, fetchRun, ifSealed, isFile, nameOf, optionsNote, timeNote, worldOf, worldsOf } from "./runs.js";

const mostEpisodes = 20_000;

/** @type {(run: Run, signal: AbortSignal) => Promise<RunEpisode[]>} */
async function episodesOf(run, signal) {
  const episodes = [];
  /** @type {AsyncGenerator<{episodes: RunEpisode[]}>} */
  const all = pages(path("v1", "runs", run.id, "episodes"), signal, 1000);
  for await (const page of all) if (episodes.push(...page.episodes) >= mostEpisodes) break;
  return episodes;
}

/** @param {RunEpisode} episode */
function stateOf({ live, error, abandoned }) {
  if (live) return badge("live", "running");
  if (error) return [badge("error", "failed"), " ", h("small", {}, error)];
  return abandoned && badge("abandoned", "failed");
}

/** @type {(run: Run, episodes: RunEpisode[]) => Child} */
function episodeList(run, episodes) {
  /** @param {RunEpisode} episode */
  const row = (episode) => [
    h("a", { href: route("runs", run.id, episode.position) }, worldOf(episode)),
    stateOf(episode),
    episode.steps,
    episode.live || episode.error ? "-" : decimal(episode.score),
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
  const title = episodes.length < run.taken ? `The first ${count(episodes.length, "episode")}` : "Episodes";
  return episodes.length > 0 && section(title, order, place);
}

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

/** Only a file has errors, and only a server abandons episodes. @param {Run} run */
function resultTable(run) {
  const given = measures.filter(([, name]) => run.results.some((result) => result[name] !== undefined));
  /** @param {string} task */
  const row = (task) => {
    const result = run.results.find((own) => own.task === task);
    return [
      task,
      result ? scoreInterval(result) : h("span", "soft", "No score"),
      result?.episodes ?? 0,
      isFile(run) ? run.errors[task] ?? 0 : result?.abandoned,
      ...given.map(([, name, spell]) => result?.[name] === undefined ? "-" : spell(result[name])),
    ];
  };
  const headers = ["Task", "Mean and 95% interval", "#Episodes", isFile(run) ? "#Errors" : "#Abandoned"];
  return table([...headers, ...given.map(([header]) => header)], run.suite.tasks.map(row));
}

/** Quotes a path, if a shell would not take it as it is. @param {string} text */
const shellWord = (text) => /^[\w./-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;

/** @param {Run} run */
function fileNotices(run) {
  const [errors, resume] = [errorsOf(run), h("code", {}, `postmortem eval --out ${shellWord(run.file)} --resume`)];
  return [
    !run.complete && h(
      "p",
      { class: "notice", "data-tone": "partial" },
      `This file is unfinished: it holds ${run.taken} of ${count(run.size, "episode")}. To play the rest: `,
      resume,
    ),
    errors > 0 && h(
      "p",
      { class: "notice", "data-tone": "failed" },
      `${count(errors, "episode")} ended in an error. Such episodes have no score, and count in no mean. To play them again: `,
      resume,
      h("small", "block", "The first error: ", run.first_error),
    ),
  ];
}

/** @param {Run} run */
function results(run) {
  if (!isFile(run) && !run.complete) {
    return h("p", "notice", `${run.taken} of ${run.size} episodes have been taken. The result comes when the run is complete.`);
  }
  return [
    run.mean !== undefined &&
    h("p", "headline", h("b", {}, `Mean ${decimal(run.mean)}`), ` over ${count(worldsOf(run.results), "world")}`),
    isFile(run) && fileNotices(run),
    resultTable(run),
  ];
}

/** @type {Page} */
export async function runPage(signal, id) {
  const run = await fetchRun(id, signal);
  const detail = episodesOf(run, signal).then(
    (episodes) => [section("What it misses", later(misses([run], signal))), episodeList(run, episodes)],
    ifSealed,
  );
  return [heading(nameOf(run), `${run.suite.name} · ${timeNote(run)}${optionsNote(run)}`), results(run), later(detail)];
}
