// The page of an episode that is being played.

import { actionBar } from "./actionbar.js";
import { button, count, field, fill, form, h, heading, problem, select } from "./dom.js";
import { act, catchUp, close } from "./episode.js";
import { isOver, lastStep, redraw, save, switchTo } from "./game.js";
import { hostsShown, isHostsOwnPath } from "./hosts.js";
import { pivotBuilder } from "./pivots.js";
import { hostWarning, remedyBuilder } from "./remedies.js";
import { sourceOf } from "./sources.js";
import { plain, sizeOf } from "./steps.js";
import { liveViews, valuesIn } from "./views.js";

const lossNotice = "The server no longer has this episode. The server may have been restarted, the episode may have expired, " +
  "or another tab may have given it up. What you saw stays here until you start another.";

/** @type {(game: Game) => Child} */
function budgetOf(game) {
  if (game.isGone) return h("b", {}, "This episode cannot go on");
  const left = lastStep(game).result.observation.remaining_budget;
  return [
    h("b", {}, count(left, "action"), " left"),
    h("meter", { max: game.budget, low: 6, optimum: game.budget, value: left, "aria-label": "Budget" }),
    left < 4 && h("small", {}, "Submitting takes one. Running out scores 0."),
  ];
}

/** @type {(game: Game) => Child} */
function tagsOf(game) {
  const tagged = Object.entries(lastStep(game).result.observation.tagged_evidence);
  const items = tagged.map(([label, value]) => h("li", {}, h("b", {}, label), " ", h("code", {}, value)));
  return items.length > 0 && h("div", "card stack", h("h2", {}, "Tags"), h("ul", "plain", items));
}

/** @type {(game: Game, submission: Submission) => string} */
function questionBefore(game, submission) {
  const question = `Submit the verdict ${plain(submission.verdict).toLowerCase()}, with ${sizeOf(submission)}? This ends the episode.`;
  const notAdded = game.draft?.ioc && `You have not added ${game.draft.ioc} as a pivot, so it will be left out.`;
  const shown = hostsShown(game.steps);
  const unknownHosts = new Set(submission.remedies?.map((remedy) => hostWarning(remedy, shown)));
  return [question, notAdded, ...unknownHosts].filter(Boolean).join("\n\n");
}

/** @type {(game: Game, take: (action: Action) => Promise<unknown>) => HTMLElement} */
function submitForm(game, take) {
  const verdict = select("verdict", [["VERDICT_COMPROMISED", "Compromised"], ["VERDICT_CLEAN", "Clean"]], game.verdict);
  verdict.addEventListener("change", () => {
    game.verdict = verdict.value;
    save();
  });
  const submit = () => {
    // A copy, since the person may go on editing while it is on its way.
    const submission = structuredClone({ pivots: game.pivots, remedies: game.plan?.remedies, verdict: verdict.value });
    return !isOver(game) && (game.isGone || confirm(questionBefore(game, submission))) && take({ submit_case: submission });
  };
  const hint = game.rules === "RULES_CLASSIC"
    ? "The classic rules do not grade the verdict."
    : "A verdict alone scores 0. A clean case needs pivots too: the brief says which.";
  return form("card row", submit, field("Verdict", verdict), h("button", "primary", "Submit the case"), h("small", "hint", hint));
}

/** @param {Game} game */
function giveUp(game) {
  if (!game.isGone && !confirm("Give up this episode? It gets no grade.")) return;
  close(game);
  switchTo(null);
}

/** Catches up now, and whenever the tab may have fallen behind. @type {(game: Game, signal: AbortSignal) => void} */
function keepUp(game, signal) {
  // If it fails, the next action catches up or says why not.
  const check = () => document.hidden || catchUp(game).catch(() => {});
  for (const event of ["online", "focus", "visibilitychange"]) addEventListener(event, check, { signal });
  check();
}

/** The action that would show more about a value. @type {(game: Game, picked: Picked) => [string, Record<string, string>]} */
function actionAbout(game, { text, file, host }) {
  if (/^offset=\d+$/.test(text)) return ["read", { path: file, offset: text.slice("offset=".length) }];
  // A host's files name paths as that host sees them, and a site's root has no such paths.
  const needsHost = !!game.plan && isHostsOwnPath(text);
  if (!text.startsWith("/") || needsHost && !host) return ["search", { query: text }];
  return ["read", { path: needsHost ? `/hosts/${host}${text}` : text }];
}

/** @type {(game: Game, signal: AbortSignal) => Child} */
export function board(game, signal) {
  const [budget, tags, news, remark] = [h("div", "budget"), h("div"), h("div", { role: "status" }), h("div", { role: "status" })];
  // The values in the views, offered as one types.
  const offers = h("datalist", { id: "seen" });
  const pivots = pivotBuilder(game, save);
  const plan = game.plan && remedyBuilder(game, game.plan, save);
  const waiting = h("div", { class: "waiting", role: "status" });
  let onTheirWay = 0;
  /** @param {number} change */
  const countWaiting = (change) => {
    onTheirWay += change;
    fill(waiting, onTheirWay > 0 && h("small", {}, "Waiting for the server…"));
  };

  /** @param {Action} action */
  const take = async (action) => {
    fill(remark);
    countWaiting(1);
    const answer = await act(game, action).finally(() => countWaiting(-1));
    if (game.isGone) news.scrollIntoView({ block: "nearest" });
    if (!answer || isOver(game)) return null;
    if (answer.isRepeat) fill(remark, h("p", "notice", `Step ${answer.number} already shows this, so no action was spent.`));
    pivots.suggestFile(sourceOf(game.steps, answer.number, 0));
    return views.reveal(answer.number);
  };
  /** @param {unknown} error */
  const showFailure = (error) => fill(remark, problem(error)).scrollIntoView({ block: "nearest" });
  // The focus goes to the new view and not to its More, which a second Enter would press.
  /** @param {Action} action */
  const goOn = (action) => take(action).then((view) => view?.focus({ preventScroll: true }), showFailure);
  /** @param {Picked} picked */
  const pick = (picked) => {
    const [verb, values] = actionAbout(game, picked);
    if (verb === "read") bar.prepare("inspect", { path: values.path });
    bar.prepare(verb, values);
    if (values.offset) return;
    pivots.suggest(picked);
    plan?.suggest(picked);
  };
  const bar = actionBar(game, save, (action) => take(action).then(Boolean));
  bar.element.append(waiting);
  const submit = submitForm(game, take);
  const views = liveViews(game.steps, pick, goOn);

  const leave = button("", () => giveUp(game));

  const update = () => {
    if (isOver(game)) return redraw();
    fill(news, game.isGone ? problem(lossNotice) : game.news && h("p", "notice", game.news));
    fill(budget, budgetOf(game));
    fill(leave, game.isGone ? "Start another" : "Give up");
    if (!views.update()) return;
    // What went wrong before these steps came is out of date.
    fill(remark);
    for (const sender of [bar.element, submit]) sender.querySelector(".failure")?.replaceChildren();
    plan?.update();
    fill(tags, tagsOf(game));
    fill(offers, [...new Set(game.steps.flatMap(valuesIn))].map((value) => h("option", { value })));
    views.reveal(game.steps.length - 1);
  };
  update();
  requestAnimationFrame(() => views.reveal(views.element.children.length - 1));
  addEventListener("played", update, { signal });
  keepUp(game, signal);
  return [
    heading(game.task, "", budget, leave),
    h(
      "div",
      "board",
      h("div", "stack", views.element, news, remark, bar.element, offers),
      h("div", "stack", pivots.element, plan?.element, tags, submit),
    ),
  ];
}
