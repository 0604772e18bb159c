// The top of a report: the verdict, everything that qualifies it, and what was said at intake.

import { count, h, section, when, words } from "./dom.js";
import { jump, note } from "./report_parts.js";

const severities = ["critical", "high", "medium", "low", "info"];

/** @type {(lead: string, ...rest: Child[]) => HTMLElement} */
const caveat = (lead, ...rest) => h("p", { class: "notice", "data-tone": "partial" }, h("b", {}, lead), " ", rest);

/** @param {NonNullable<CaseResult["known"]>} known */
function knownCaveat({ entries, indirect, verdict_without }) {
  const changedNothing = indirect.length === 0 && !entries.some((entry) => entry.matched);
  if (changedNothing) {
    return caveat("No dismissal or known-good entry matched anything.", "The verdict does not depend on them. ", jump("See them", "known"));
  }
  return caveat(
    "Dismissals or known-good entries were applied.",
    `Without them, the verdict would be: ${words(verdict_without).toLowerCase()}. `,
    jump("See what they changed", "known"),
  );
}

/** @param {CaseResult} result */
function caveats({ coverage, known, sigma, secrets_shown }) {
  const gaps = coverage.filter((file) => file.gaps?.length);
  return [
    gaps.length > 0 && caveat(
      "Evidence may have been missed.",
      `${count(gaps.length, "file")} that could hold evidence could not be read in full. A host with such a file is never cleared. `,
      jump("See the coverage", "coverage"),
    ),
    known && knownCaveat(known),
    !!sigma?.not_run && caveat(`${count(sigma.not_run, "Sigma rule")} could not run.`, jump("See which", "sigma")),
    secrets_shown && caveat("Handle with care.", "Recovered passwords and keys are shown unmasked."),
  ];
}

/** @param {ReportView} view */
function overview({ result, findings }) {
  const tally = severities
    .map((severity) => ({ severity, total: result.findings.filter((f) => f.severity === severity).length }))
    .filter(({ total }) => total > 0)
    .map(({ severity, total }) => `${total.toLocaleString("en")} ${severity}`);
  const times = result.chain.flatMap((step) => findings.get(step.finding)?.time ?? []).sort();
  const unread = result.coverage.filter((file) => file.status !== "parsed").length;
  const files = count(result.coverage.length, "file") + (unread > 0 ? `, ${unread.toLocaleString("en")} not read in full` : "");
  /** @type {(name: string, value: Child) => HTMLElement} */
  const fact = (name, value) => h("div", {}, h("dt", {}, name), h("dd", {}, value));
  return h(
    "dl",
    "overview",
    times.length > 0 && [
      fact("First step began (UTC)", h("time", {}, when(times[0]))),
      fact("Last step began (UTC)", h("time", {}, when(times[times.length - 1]))),
    ],
    fact("Findings", jump(tally.join(", ") || "None", "findings")),
    fact("Coverage", jump(files, "coverage")),
    result.assumptions.length > 0 && fact("Assumptions and limits", jump(`${result.assumptions.length} to check`, "assumptions")),
  );
}

/** @param {ReportView} view */
export function verdictCard(view) {
  const { result, tools } = view;
  return h(
    "div",
    { class: "card verdict", "data-tone": result.verdict },
    h("h2", {}, words(result.verdict)),
    result.partial && caveat("This result is partial.", tools.unlessAbove?.(result.partial) ?? result.partial),
    result.evidence_changes && caveat("The evidence has changed since the previous report.", result.evidence_changes),
    h("p", {}, result.summary),
    caveats(result),
    overview(view),
  );
}

/** @type {(view: ReportView) => Child} */
export const context = ({ result }) =>
  result.context && section(
    "Context given for the case",
    h("p", { class: "passage context", tabindex: 0 }, result.context),
    note("The analyst wrote this. It is not evidence, and the rules do not read it."),
  );
