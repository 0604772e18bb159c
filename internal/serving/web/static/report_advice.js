// What to do next. The steps and their words come from findings.json, as those of report.html do.

import { h, section, words } from "./dom.js";
import { folded, hostName, note, passage } from "./report_parts.js";

/** More would push the rest of the report far down. */
const shownAtOnce = 12;

/** @type {(view: ReportView, step: Recommendation, number: number) => HTMLElement} */
function recommendation({ findings, severalHosts }, step, number) {
  const isPhrase = step.target_type === "other";
  const needsHost = severalHosts && step.host && step.target_type !== "host";
  return h(
    "li",
    { value: number },
    h(
      "p",
      {},
      h("b", {}, step.verb ?? words(step.action)),
      " ",
      isPhrase ? step.target : h("code", {}, step.target),
      step.file && [" from ", h("code", {}, step.file)],
      needsHost && [" on ", hostName(step.host)],
    ),
    note(step.reason, findings.links(step.findings)),
  );
}

/** Draws some of the steps, under the headings of their phases. @type {(view: ReportView, steps: Recommendation[], first: number) => Child} */
function inPhases(view, steps, first) {
  const numbered = steps.map((step, i) => ({ step, number: first + i }));
  return [...Map.groupBy(numbered, ({ step }) => step.phase)].map(([phase, run]) => [
    phase && h("h3", {}, phase),
    h("ol", "advice", run.map(({ step, number }) => recommendation(view, step, number))),
  ]);
}

/** @type {(view: ReportView, steps?: Recommendation[]) => Child} */
function byRules(view, steps) {
  if (!steps) {
    return note(
      "An earlier version analysed this case, and wrote its recommendations only in report.html. Get that under Downloads, or run the case again.",
    );
  }
  if (steps.length === 0) return note("The findings call for no action.");
  const rest = steps.slice(shownAtOnce);
  const restNamed = [...new Set(rest.map((step) => step.action))].join(", ");
  return [
    note("Take them in this order. Each links to the findings behind it."),
    inPhases(view, steps.slice(0, shownAtOnce), 1),
    rest.length > 0 && folded(`${rest.length} more: ${restNamed}`, () => inPhases(view, rest, shownAtOnce + 1)),
  ];
}

/** @param {ReportView} view */
export function recommendations(view) {
  const byModel = view.result.models?.recommendations ?? [];
  return section(
    "Recommendations",
    byRules(view, view.result.recommendations),
    byModel.length > 0 && h("h3", {}, "In a model's words"),
    byModel.map((written) => passage(view, written)),
  );
}
