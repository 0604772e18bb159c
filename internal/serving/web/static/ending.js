// The page of an episode that is over.

import { isRefusal, post, token } from "./api.js";
import { button, count, h, heading, later, section } from "./dom.js";
import { isSame } from "./followups.js";
import { lastStep, switchTo } from "./game.js";
import { grade } from "./grade.js";
import { pivotTable, plain, remedyTable } from "./steps.js";
import { plainViews } from "./views.js";

const forGraders =
  () => ["The answers themselves are shown only to a grader. ", h("a", { href: "#/token" }, "Give a grader's token"), " to see them."];

/** @type {(error: unknown) => Child} */
function whyNoKey(error) {
  if (isRefusal(error, 401, 403)) return forGraders();
  if (isRefusal(error, 404)) return "The answers cannot be shown, because the server no longer has this episode.";
  return `The answers could not be fetched: ${error instanceof Error ? error.message : error} Reload the page to try again.`;
}

/** @type {(game: Game) => Promise<{truth?: Truth, marks?: Marks, noKey?: Child}>} */
async function fetchKey(game) {
  if (!token.get()) return { noKey: forGraders() };
  const request = { world: { episode_id: game.episode } };
  try {
    /** @type {{truth_dag: Truth}} */
    const { truth_dag } = await post("v1/answer-key", request);
    /** @type {{marks: Marks}} */
    const { marks } = await post("v1/marks", request);
    return { truth: truth_dag, marks };
  } catch (error) {
    return { noKey: whyNoKey(error) };
  }
}

/** What the person had built here but the graded case lacks. @type {(game: Game, submitted?: Submission) => Child} */
function notSubmitted(game, submitted) {
  /** @type {<T>(built: T[], sent?: T[]) => T[]} */
  const without = (built, sent = []) => built.filter((entry) => !sent.some((other) => isSame(entry, other)));
  const pivots = without([...game.pivots, ...game.draft?.ioc ? [game.draft] : []], submitted?.pivots);
  const remedies = without(game.plan?.remedies ?? [], submitted?.remedies);
  const verdict = game.verdict !== submitted?.verdict && game.verdict;
  if (!verdict && pivots.length + remedies.length === 0) return null;
  return section(
    "Not submitted",
    h("p", "soft", "You entered these in this tab, but they were not in a case that the server graded."),
    verdict && h("p", {}, `The verdict ${plain(verdict).toLowerCase()}`),
    pivots.length > 0 && pivotTable(pivots),
    remedies.length > 0 && remedyTable(remedies),
  );
}

/** @param {Game} game */
export function ending(game) {
  const { action, result } = lastStep(game);
  const submission = action?.submit_case;
  const played = { task: game.name, rules: game.rules, submission, ranOut: result.truncated };
  // A finished episode is left open, so that another copy of the tab can still catch up with it.
  const another = button("Play another", () => switchTo(null), { class: "primary" });
  return [
    heading(game.task, `${count(game.steps.length - 1, "action")} of ${game.budget}`, another),
    game.news && h("p", { class: "notice", role: "status" }, game.news),
    later(fetchKey(game).then(({ truth, ...key }) => grade(result.report, truth, { ...played, ...key }))),
    notSubmitted(game, submission),
    section("What you saw", plainViews(game.steps)),
  ];
}
