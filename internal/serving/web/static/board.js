// The page of an episode that is being played.

import { actionBar } from "./actionbar.js";
import { button, count, field, fill, form, h, heading, problem, select } from "./dom.js";
import { act, catchUp, close, isGone } from "./episode.js";
import { isOver, lastStep, redraw, save, switchTo } from "./game.js";
import { pivotBuilder } from "./pivots.js";
import { remedyBuilder } from "./remedies.js";
import { fromSiteRoot, sourceOf } from "./sources.js";
import { plain, sizeOf } from "./steps.js";
import { liveViews, valuesIn } from "./views.js";

/** @type {(game: Game) => Child} */
function budgetOf(game) {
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
  const warning = game.draft?.ioc ? `\n\nYou have not added ${game.draft.ioc} as a pivot, so it will be left out.` : "";
  return `Submit the verdict ${plain(submission.verdict).toLowerCase()}, with ${sizeOf(submission)}? This ends the episode.${warning}`;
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
    return !isOver(game) && confirm(questionBefore(game, submission)) && take({ submit_case: submission });
  };
  const hint = game.rules === "RULES_CLASSIC"
    ? "The classic rules do not grade the verdict."
    : "A verdict alone scores 0. A clean case needs pivots too: the brief says which.";
  return form("card row", submit, field("Verdict", verdict), h("button", "primary", "Submit the case"), h("small", "hint", hint));
}

/** Catches up now, and whenever the tab may have fallen behind. @type {(game: Game, signal: AbortSignal, failed: (error: unknown) => void) => void} */
function keepUp(game, signal, failed) {
  const check = () => document.hidden || catchUp(game).catch(failed);
  for (const event of ["online", "focus", "visibilitychange"]) addEventListener(event, check, { signal });
  check();
}

/** @type {(game: Game, signal: AbortSignal) => Child} */
export function board(game, signal) {
  const [budget, tags, news, remark] = [h("div", "budget"), h("div"), h("div", { role: "status" }), h("div", { role: "status" })];
  // The values in the views, offered as one types.
  const offers = h("datalist", { id: "seen" });
  const pivots = pivotBuilder(game, save);
  const plan = game.plan && remedyBuilder(game.plan, save);

  /** @param {Action} action */
  const take = async (action) => {
    fill(remark);
    const answer = await act(game, action);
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
  /** @type {(text: string, source: string) => void} */
  const pick = (text, source) => {
    if (/^offset=\d+$/.test(text)) return bar.prepare("read", { path: source, offset: text.slice("offset=".length) });
    if (text.startsWith("/")) bar.prepare("read", { path: fromSiteRoot(text, source), offset: "" });
    else bar.prepare("search", { query: text, path: "", offset: "" });
    pivots.suggest(text, source);
    plan?.suggest(text, source);
  };
  const bar = actionBar(game, (action) => take(action).then(Boolean));
  const submit = submitForm(game, take);
  const views = liveViews(game.steps, pick, goOn);

  const update = () => {
    if (isOver(game)) return redraw();
    fill(news, game.news && h("p", "notice", game.news));
    if (!views.update()) return;
    // What went wrong before these steps came is out of date.
    fill(remark);
    for (const sender of [bar.element, submit]) sender.querySelector(".failure")?.replaceChildren();
    fill(budget, budgetOf(game));
    fill(tags, tagsOf(game));
    fill(offers, [...new Set(game.steps.flatMap(valuesIn))].map((value) => h("option", { value })));
    views.reveal(game.steps.length - 1);
  };
  update();
  requestAnimationFrame(() => views.reveal(views.element.children.length - 1));
  addEventListener("played", update, { signal });
  keepUp(game, signal, (error) => isGone(error) && fill(remark, problem(error)));

  const giveUp = () => {
    if (!confirm("Give up this episode? It gets no grade.")) return;
    close(game);
    switchTo(null);
  };
  return [
    heading(game.task, "", budget, button("Give up", giveUp)),
    h(
      "div",
      "board",
      h("div", "stack", views.element, news, remark, bar.element, offers),
      h("div", "stack", pivots.element, plan?.element, tags, submit),
    ),
  ];
}
