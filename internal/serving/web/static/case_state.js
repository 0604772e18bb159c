// What a case has come to: its verdict, its latest analysis, and which analysis its report is from.

import { isActive } from "./case_session.js";
import { describeTimes } from "./case_settings.js";
import { badge, fill, h, route, words } from "./dom.js";

/** @param {Case} c */
const restsOnDismissals = (c) => c.verdict_without_dismissals !== "" && c.verdict_without_dismissals !== c.verdict;

/** A verdict is never shown bare if dismissals or other evidence changed it, or could. @param {Case} c */
export function qualifiedVerdict(c) {
  if (!c.verdict) return null;
  const qualifiers = [
    restsOnDismissals(c) && h("b", "caveat", `without dismissals: ${c.verdict_without_dismissals.replaceAll("_", " ")}`),
    c.evidence_changed && h("b", "caveat", "the evidence has changed"),
    c.pending_dismissals > 0 && h("b", "caveat", "out of date: dismissals have changed"),
    c.report_attempt < c.attempts && h("small", {}, `from analysis ${c.report_attempt}`),
  ];
  return [badge(c.verdict), qualifiers.filter(Boolean).map((qualifier) => [" · ", qualifier])];
}

/** Makes text that is left out while the case's state, at the top of the page, says the same. @type {(session: CaseSession, until: AbortSignal) => (text: string) => Child} */
export const unlessAbove = (session, until) => (text) => {
  const element = h("span");
  session.watch((c) => c.problem === text, (isAbove) => fill(element, !isAbove && text), until);
  return element;
};

/** @param {Case} c */
function progress(c) {
  if (!isActive(c)) return c.problem;
  if (c.phase === "queued") return "Waiting for its turn";
  return c.doing || (c.iteration ? `The models are in iteration ${c.iteration}` : "");
}

/** @param {Case} c */
function earlierReport(c) {
  const { report_settings, settings, report_attempt, attempts } = c;
  if (!report_settings || report_attempt === attempts) return "";
  const times = describeTimes(report_settings);
  const outlook = isActive(c)
    ? `They stay until analysis ${attempts} has finished.`
    : `Analysis ${attempts} did not finish, so it replaced nothing.`;
  const differences = [
    times !== describeTimes(settings) && `Analysis ${report_attempt} had other settings. ${times}.`,
    report_settings.context !== settings.context && `What is known was changed after analysis ${report_attempt}.`,
  ];
  return [`The verdict, report, timeline and downloads are from analysis ${report_attempt}.`, outlook, ...differences].filter(Boolean).join(
    " ",
  );
}

/** @type {(session: CaseSession, tab: string) => {status: HTMLElement, element: Child}} */
export function caseState(session, tab) {
  const status = session.region("state", (c) => c, (c) => [
    c.verdict && h("span", {}, qualifiedVerdict(c)),
    h("span", {}, c.attempts > 1 && `Analysis ${c.attempts} `, badge(c.phase)),
    h("span", "soft", progress(c).replace(/^[a-z]/, words)),
  ]);
  status.role = "status";
  const read = session.region(
    "",
    (c) => tab === "activity" && c.verdict !== "" && !isActive(c),
    (ready) => ready && h("a", { class: "button primary", href: route("cases", session.id, "report") }, "Read the report"),
  );
  const origin = session.region("", earlierReport, (text) => text && h("p", "notice", text));
  return { status, element: [h("div", "case-state", status, read), origin] };
}
