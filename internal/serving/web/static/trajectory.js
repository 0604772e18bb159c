// One episode of a run, a step at a time.

import { get, path } from "./api.js";
import { button, count, fill, h, heading, route, section } from "./dom.js";
import { grade } from "./grade.js";
import { fetchRun, worldOf } from "./runs.js";
import { caption, pivotTable, remedyTable } from "./steps.js";

/** @param {Step[]} steps */
function stepper(steps) {
  const view = h("div", { class: "stack", "aria-live": "polite" });
  const buttons = steps.map((step, number) => h("button", { type: "button", onclick: () => show(number) }, caption(step, number)));
  let current = 0;
  /** @param {number} wanted */
  const show = (wanted) => {
    current = Math.max(0, Math.min(steps.length - 1, wanted));
    buttons.forEach((element, number) => {
      element.ariaCurrent = number === current ? "step" : null;
      element.tabIndex = number === current ? 0 : -1;
    });
    const { action, result } = steps[current];
    const after = `${count(result.observation?.remaining_budget ?? 0, "action")} left${result.reward ? `, reward ${result.reward}` : ""}`;
    fill(
      view,
      h(
        "figure",
        { class: "view", "data-tone": !!result.error && "failed" },
        h("figcaption", {}, caption(steps[current], current), h("small", {}, after)),
        h("pre", {}, result.observation?.current_view),
      ),
      !!action?.submit_case?.pivots.length && pivotTable(action.submit_case.pivots),
      !!action?.submit_case?.remedies?.length && remedyTable(action.submit_case.remedies),
    );
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) => {
    const by = { ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1, Home: -steps.length, End: steps.length }[event.key];
    if (!by) return;
    event.preventDefault();
    show(current + by);
    buttons[current].focus();
  };
  show(0);
  const tools = h(
    "div",
    "tools",
    button("Back", () => show(current - 1)),
    button("Next", () => show(current + 1)),
    h("small", {}, "The arrow keys move in the list."),
  );
  return h(
    "div",
    "stepper",
    h("div", { class: "card steps", role: "group", "aria-label": "Steps", onkeydown }, buttons),
    h("div", "stack", tools, view),
  );
}

/** @type {Page} */
export async function trajectoryPage(signal, id, position) {
  const run = await fetchRun(id, signal);
  /** @type {{episode: RunEpisode, first: StepResult, actions: {action: Action | null}[], results: StepResult[], truth_dag: Truth | null}} */
  const { episode, first, actions, results, truth_dag } = await get(path("v1", "runs", id, "episodes", position), signal);
  const steps = [{ action: null, result: first }, ...actions.map(({ action }, i) => ({ action, result: results[i] }))];
  const note = [
    h("a", { href: route("runs", id) }, run.policy || id),
    ` · ${count(actions.length, "step")} · score ${episode.score.toFixed(3)}`,
  ];
  return [
    heading(worldOf(episode), note),
    episode.error && h("p", { class: "notice", "data-tone": "failed" }, episode.error),
    stepper(steps),
    section(
      "The grade",
      episode.live ? h("p", "notice", "This episode is still being played.") : grade(results.at(-1)?.report ?? null, truth_dag),
    ),
  ];
}
