// What the pages of runs have in common: how a run is fetched, named and marked.

import { get, isRefusal, path } from "./api.js";
import { badge, count, empty, h, route, when } from "./dom.js";
import { sum } from "./figures.js";
import { spellSettings } from "./settings.js";

/** @type {(id: string, signal: AbortSignal) => Promise<Run>} */
export const fetchRun = async (id, signal) => /** @type {{run: Run}} */ (await get(path("v1", "runs", id), signal)).run;

/** A run is a server's, or a file that `postmortem view` serves. @param {Run} run */
export const isFile = (run) => run.id.startsWith("file-");

/** A file comes with a name of its own. A server's runs may share a policy, so each gets the end of its id. @param {Run} run */
export function nameOf(run) {
  if (isFile(run)) return run.policy;
  return run.policy ? `${run.policy} (${run.id.slice(-8)})` : run.id;
}

/** @param {Run} run */
export const runLink = (run) => h("a", { href: route("runs", run.id) }, nameOf(run));

/** @param {World} world */
export const worldOf = (world) => `${world.task}, ${world.seed ? "seed " + world.seed : "world " + world.index}`;

/** A run file does not say when it was played. @param {Run} run */
export const timeNote = (run) => `${isFile(run) ? "File modified" : "Started"} ${when(run.created)} UTC`;

/** A file's settings are in its suite's name. @param {Run} run */
export function optionsNote(run) {
  const settings = isFile(run) ? [] : spellSettings(run.suite.settings);
  return [...run.suite.shell ? ["with the shell"] : [], ...settings].map((option) => " · " + option).join("");
}

/** @param {Run} run */
export const errorsOf = (run) => sum(Object.values(run.errors), (errors) => errors);

/** @param {TaskResult[]} results */
export const worldsOf = (results) => sum(results, (result) => result.worlds);

/** Badges for what keeps a run from having a real score on each of its worlds. @param {Run} run */
export function runBadges(run) {
  const [errors, abandoned] = [errorsOf(run), sum(run.results, (result) => result.abandoned)];
  return h(
    "span",
    "marks",
    !run.complete && badge(`unfinished: ${run.taken} of ${count(run.size, "episode")}`, isFile(run) ? "partial" : "running"),
    errors > 0 && badge(count(errors, "error"), "failed"),
    abandoned > 0 && badge(`${abandoned} abandoned`, "failed"),
  );
}

const mostUnfolded = 6;

/** Joins a few texts, and folds a long list away behind its count. @type {(texts: string[], noun: string, separator: string) => Child} */
export function foldedIfMany(texts, noun, separator) {
  const joined = texts.join(separator);
  return texts.length <= mostUnfolded ? joined : h("details", "folded", h("summary", {}, count(texts.length, noun)), joined);
}

/** @param {LeftOut[]} tasks */
export function leftOut(tasks) {
  /** @param {LeftOut} left */
  const item = (left) =>
    h("li", {}, h("b", {}, `${count(left.worlds, "world")} of ${left.task}`), ": ", foldedIfMany(left.reasons, "reason", " "));
  return tasks.length > 0 &&
    h("div", { class: "notice", "data-tone": "partial" }, h("h3", {}, "Left out"), h("ul", "plain", tasks.map(item)));
}

/** @param {unknown} error */
export function ifSealed(error) {
  if (!isRefusal(error, 403)) throw error;
  const advice =
    "Runs of a suite share their worlds, so until it is closed only a grader sees their episodes. A grader closes it with postmortem suite close.";
  return empty("The episodes are sealed", h("p", {}, advice), h("a", { href: "#/token" }, "Give a grader's token"));
}
