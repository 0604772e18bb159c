// An episode's steps, one at a time, with the answer key beside them.

import { button, count, fill, h } from "./dom.js";
import { factItem, markedView } from "./facts.js";
import { caption, pivotTable, remedyTable } from "./steps.js";

/** Scrolls a box, and not the page, until one of its children is in sight. @type {(child: HTMLElement, box: HTMLElement) => void} */
function scrollWithin(child, box) {
  const [inner, outer] = [child.getBoundingClientRect(), box.getBoundingClientRect()];
  const margin = 24;
  if (inner.top < outer.top + margin) box.scrollTop -= outer.top + margin - inner.top;
  else if (inner.bottom > outer.bottom - margin) box.scrollTop += inner.bottom - (outer.bottom - margin);
}

/** @type {(element: HTMLElement, then: () => void) => void} */
function onceLaidOut(element, then) {
  const observer = new ResizeObserver(() => {
    if (!element.isConnected) return;
    observer.disconnect();
    then();
  });
  observer.observe(element);
}

/** @type {(step: Step, number: number, shown: Fact[]) => Child} */
function stepView(step, number, shown) {
  const { action, result } = step;
  const after = `${count(result.observation?.remaining_budget ?? 0, "action")} left${result.reward ? `, reward ${result.reward}` : ""}`;
  return [
    h(
      "figure",
      { class: "view", "data-tone": !!result.error && "failed" },
      h("figcaption", {}, caption(step, number), h("small", {}, after)),
      h("pre", {}, markedView(step, shown)),
    ),
    action?.shell && h("details", {}, h("summary", {}, "The whole command"), h("pre", {}, action.shell.command)),
    !!action?.submit_case?.pivots.length && pivotTable(action.submit_case.pivots),
    !!action?.submit_case?.remedies?.length && remedyTable(action.submit_case.remedies),
  ];
}

/** @type {(facts: Fact[], goTo: (step: number) => void) => {element: HTMLElement, mark: (shown: Fact[]) => void}} */
function keyPanel(facts, goTo) {
  const items = new Map(facts.map((fact) => [fact, factItem(fact, goTo)]));
  const [summary, list] = [h("p", "soft"), h("ul", "facts", [...items.values()])];
  /** @param {Fact[]} shown */
  const mark = (shown) => {
    items.forEach((item, fact) => item.classList.toggle("shown", shown.includes(fact)));
    fill(summary, `This step's output has ${shown.length || "none"} of these ${count(facts.length, "value")}.`);
    const hasFocus = list.contains(document.activeElement);
    const first = items.get(shown[0]);
    if (first && !hasFocus) scrollWithin(first, list);
  };
  return { element: h("aside", "card answers", h("h2", {}, "Answer key"), summary, list), mark };
}

/** @type {(key: string, steps: number) => number | undefined} */
const strideOf = (key, steps) => ({ ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1, Home: -steps, End: steps })[key];

/** Whether a key moves between steps wherever the focus is. The others scroll the page. @param {KeyboardEvent} event */
function movesAnywhere({ key, target }) {
  const scrollsSideways = target instanceof Element && target.matches(".scroll") && target.scrollWidth > target.clientWidth;
  return (key === "ArrowLeft" || key === "ArrowRight") && !scrollsSideways;
}

const legend = () => h("small", "block", "A ", h("mark", {}, "highlighted"), " step's output has a value from the answer key.");

/**
 * @param {Step[]} steps
 * @param {Fact[] | null} facts
 * @param {{start?: number, onStep: (number: number) => void, signal: AbortSignal}} options A step to start at is brought into sight.
 */
export function stepper(steps, facts, { start, onStep, signal }) {
  let current = 0;
  /** @param {number} number */
  const shownAt = (number) => facts?.filter((fact) => fact.shownAt.includes(number)) ?? [];
  const buttons = steps.map((step, number) =>
    h("button", { type: "button", class: shownAt(number).length > 0 && "shows", onclick: () => goTo(number) }, caption(step, number))
  );
  const [view, position] = [h("div", { class: "stack", "aria-live": "polite" }), h("small")];
  const [back, next] = [button("Back", () => goTo(current - 1)), button("Next", () => goTo(current + 1))];
  const key = facts && keyPanel(facts, goTo);

  /** @param {number} wanted */
  function show(wanted) {
    current = Math.max(0, Math.min(steps.length - 1, wanted));
    buttons.forEach((element, number) => {
      element.ariaCurrent = number === current ? "step" : null;
      element.tabIndex = number === current ? 0 : -1;
    });
    back.ariaDisabled = String(current === 0);
    next.ariaDisabled = String(current === steps.length - 1);
    fill(position, `Step ${current} of ${steps.length - 1}. The left and right arrow keys move too.`);
    fill(view, stepView(steps[current], current, shownAt(current)));
    key?.mark(shownAt(current));
  }

  function bringIntoSight() {
    scrollWithin(buttons[current], list);
    const leastRoom = 240;
    const isOutOfSight = element.getBoundingClientRect().top < 0 || view.getBoundingClientRect().top > innerHeight - leastRoom;
    if (isOutOfSight) element.scrollIntoView();
  }

  /** @param {number} wanted */
  function goTo(wanted) {
    show(wanted);
    bringIntoSight();
    onStep(current);
  }

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    const stride = strideOf(event.key, steps.length);
    const isOnControls = event.composedPath().some((part) => part === list || part === tools);
    const hasModifier = event.altKey || event.ctrlKey || event.metaKey || event.shiftKey;
    if (!stride || hasModifier || !(isOnControls || movesAnywhere(event))) return;
    event.preventDefault();
    goTo(current + stride);
    if (isOnControls) buttons[current].focus({ preventScroll: true });
  }

  const list = h("div", { class: "card steps", role: "group", "aria-label": "Steps" }, buttons);
  const tools = h("div", "tools", back, next, h("div", {}, position, key && legend()));
  const element = h("div", "stepper", list, h("div", "stack", tools, view), key?.element);
  addEventListener("keydown", onkeydown, { signal });
  show(start ?? 0);
  if (start !== undefined) {
    buttons[current].toggleAttribute("data-focus");
    onceLaidOut(element, () => goTo(current));
  }
  return element;
}
