// A mean within its 95% interval, as a bar.

import { h } from "./dom.js";
import { decimal, signed } from "./figures.js";

/** One world says nothing of the spread, so it gets no interval. @type {(mean: number, ends: number[], worlds: number, lowest: number) => Child} */
function interval(mean, ends, worlds, lowest) {
  const [low, high] = worlds > 1 ? ends : [mean, mean];
  const spell = lowest < 0 ? signed : decimal;
  /** @param {number} value */
  const along = (value) => `${100 * (value - lowest) / (1 - lowest)}%`;
  return h(
    "div",
    "interval",
    h("b", {}, spell(mean)),
    h("span", { class: lowest < 0 ? "track signed" : "track", "--low": along(low), "--high": along(high), "--mean": along(mean) }),
    h("small", {}, worlds > 1 ? `${spell(low)} to ${spell(high)}` : "1 world, no interval"),
  );
}

/** @param {TaskResult} result */
export const scoreInterval = ({ mean, ci95, worlds }) => interval(mean, ci95, worlds, 0);

/** @param {Comparison} comparison */
export const differenceInterval = ({ difference, ci95, pairs }) => interval(difference, ci95, pairs, -1);
