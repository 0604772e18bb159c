// One episode of a run: its steps, its answer key and its grade.

import { get, path } from "./api.js";
import { badge, count, h, heading, route, section } from "./dom.js";
import { isVerdictRight } from "./explanation.js";
import { factsOf } from "./facts.js";
import { decimal } from "./figures.js";
import { grade } from "./grade.js";
import { fetchRun, isFile, runLink, worldOf } from "./runs.js";
import { stepper } from "./stepper.js";

/**
 * Keeps the current step in the address, with no entry in the history for it.
 * Browsers refuse a burst of such changes, so while a key is held down, the address waits for its release.
 * @type {(id: string, position: string, signal: AbortSignal) => (step: number) => void}
 */
function stepInAddress(id, position, signal) {
  let [pending, isKeyHeld] = ["", false];
  const write = () => {
    if (!pending || isKeyHeld) return;
    history.replaceState(null, "", pending);
    pending = "";
  };
  const release = () => {
    isKeyHeld = false;
    write();
  };
  addEventListener("keydown", (event) => isKeyHeld = event.repeat, { signal, capture: true });
  for (const kind of ["keyup", "blur"]) addEventListener(kind, release, { signal });
  return (step) => {
    pending = route("runs", id, position, step);
    write();
  };
}

/** @type {(run: Run, reason: string) => Child} */
const noKeyNotice = (run, reason) => h("p", "notice", reason, !isFile(run) && [" ", h("a", { href: "#/token" }, "Give a grader's token")]);

/** @param {Omit<Graded, "nameOf">} graded */
function verdictBadge(graded) {
  if (graded.ranOut) return badge("no verdict", "missed");
  const isRight = isVerdictRight(graded);
  return isRight !== undefined && (isRight ? badge("right verdict", "hit") : badge("wrong verdict", "missed"));
}

/** Only a compromised site has an intruder to evict. @param {Grade} report */
const evictionBadge = ({ evicted }) =>
  evicted !== undefined && (evicted ? badge("intruder evicted", "hit") : badge("intruder not evicted", "missed"));

/** @type {Page} */
export async function trajectoryPage(signal, id, position, step) {
  const run = await fetchRun(id, signal);
  const address = path("v1", "runs", id, "episodes", position);
  /** @type {Trajectory} */
  const { episode, first, actions, results, truth_dag, no_truth_reason, rules, marks } = await get(address, signal);
  const steps = [{ action: null, result: first }, ...actions.map(({ action }, i) => ({ action, result: results[i] }))];
  const score = episode.live || episode.error ? "no score" : `score ${decimal(episode.score)}`;
  const options = { start: step ? Number(step) : undefined, onStep: stepInAddress(id, position, signal), signal };
  const report = results.at(-1)?.report ?? null;
  const submission = actions.at(-1)?.action?.submit_case;
  const played = { noKey: no_truth_reason, task: episode.task, rules, marks, submission, ranOut: results.at(-1)?.truncated };
  const outcome = report && h("span", "marks", verdictBadge({ ...played, report, truth: truth_dag }), " ", evictionBadge(report));
  return [
    heading(worldOf(episode), [runLink(run), ` · ${count(actions.length, "step")} · ${score} `, outcome]),
    episode.error && h("p", { class: "notice", "data-tone": "failed" }, episode.error),
    !truth_dag && noKeyNotice(run, no_truth_reason),
    stepper(steps, truth_dag && factsOf(truth_dag, steps), options),
    section(
      "The grade",
      episode.live ? h("p", "notice", "This episode is still being played.") : grade(report, truth_dag, played),
    ),
  ];
}
