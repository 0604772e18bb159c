// The views of a game's steps, in which a value can be picked and a cut view continued.

import { button, h } from "./dom.js";
import { continuation, isSame } from "./followups.js";
import { hostOf, hostReadBy } from "./hosts.js";
import { sourceOf } from "./sources.js";
import { caption } from "./steps.js";

const values =
  /((?<=^ {2})offset=\d+(?=:|$)|SHA256:[\w+/]{43}|\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)?|(?<![\w/:.])\/[\w.@+/-]*[\w@+]|\b\d{1,3}(?:\.\d{1,3}){3}\b|\b[\da-f]{32,64}\b|\b(?:[a-z][\w-]*\.)+(?:example|test|invalid|internal|com|net|org)\b)/m;

/** @param {Step} step */
export const valuesIn = (step) =>
  step.result.observation.current_view.split(values).filter((part, i) => i % 2 && !part.startsWith("offset="));

/** @type {(step: Step, number: number, content: Child, onclick?: (event: MouseEvent) => void) => HTMLElement} */
const figure = (step, number, content, onclick) =>
  h(
    "figure",
    { class: "view", tabindex: -1, "data-tone": !!step.result.error && "failed" },
    h("figcaption", {}, caption(step, number)),
    h("pre", { onclick }, content),
  );

/** @param {Child} views */
const logOf = (views) => h("div", { class: "log", role: "log", tabindex: 0, "aria-label": "Views" }, views);

/** @param {Step[]} steps */
export const plainViews = (steps) => logOf(steps.map((step, number) => figure(step, number, step.result.observation.current_view)));

/** Gives the text that a click selected or hit in a view, and the lines on which it starts and ends. @param {MouseEvent} event */
function picked({ target, currentTarget }) {
  const [view, selection] = [/** @type {Node} */ (currentTarget), getSelection()];
  let range = new Range();
  if (selection?.toString().trim()) range = selection.getRangeAt(0);
  else if (target instanceof HTMLSpanElement) range.selectNodeContents(target);
  if (!view.contains(range.commonAncestorContainer)) return null;
  const before = new Range();
  before.setStart(view, 0);
  before.setEnd(range.startContainer, range.startOffset);
  const [text, first] = [range.toString().trimEnd(), before.toString().split("\n").length - 1];
  return { text: text.trim(), first, last: first + text.split("\n").length - 1 };
}

/**
 * @param {Step[]} steps
 * @param {(picked: Picked) => void} pick
 * @param {(action: Action) => Promise<void>} goOn
 */
export function liveViews(steps, pick, goOn) {
  const log = logOf(null);
  /** The buttons whose actions have yet to be taken. @type {Map<HTMLElement, Action>} */
  const offered = new Map();

  /** @param {Action} action */
  const moreButton = (action) => {
    const press = async () => {
      if (place.ariaBusy) return;
      place.ariaBusy = "true";
      await goOn(action);
      place.ariaBusy = null;
    };
    const place = h("div", "rest", button("More", press, { class: "small" }), h("small", {}, "Showing the next part costs one action."));
    offered.set(place, action);
    return place;
  };
  /** @param {number} number */
  const draw = (number) => {
    /** @param {MouseEvent} event */
    const onclick = (event) => {
      const choice = picked(event);
      if (!choice?.text) return;
      const [from, to] = [sourceOf(steps, number, choice.first), sourceOf(steps, number, choice.last)];
      const file = from === to ? from : "";
      pick({ text: choice.text, file, host: file ? hostOf(file) : hostReadBy(steps, number) });
    };
    const parts = steps[number].result.observation.current_view.split(values);
    const view = figure(steps[number], number, parts.map((part, i) => i % 2 ? h("span", "value", part) : part), onclick);
    const more = continuation(steps, number);
    if (more && !steps.some((step) => isSame(step.action, more))) view.append(moreButton(more));
    for (const [place, action] of offered) {
      if (!isSame(action, steps[number].action)) continue;
      offered.delete(place);
      place.remove();
    }
    return view;
  };
  return {
    element: log,
    /** Draws the steps that are new, and says whether there were any. */
    update() {
      const drawn = log.children.length;
      for (let number = drawn; number < steps.length; number++) log.append(draw(number));
      return drawn < steps.length;
    },
    /** Scrolls the log, and not the page, to the start of a view. @param {number} number */
    reveal(number) {
      const view = /** @type {HTMLElement} */ (log.children[number]);
      log.querySelector("[aria-current]")?.removeAttribute("aria-current");
      view.ariaCurrent = "true";
      log.scrollTop = view.offsetTop;
      return view;
    },
  };
}
