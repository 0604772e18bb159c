// A case's findings.json, in the order in which a responder needs it.

import { get, path } from "./api.js";
import { h } from "./dom.js";
import { recommendations } from "./report_advice.js";
import { answers, chain, droppedClaims, indicators, modelsAccount } from "./report_conclusions.js";
import { findingList } from "./report_findings.js";
import { hosts } from "./report_hosts.js";
import { known } from "./report_known.js";
import { assumptions, coverage, modelsUsed, sigma } from "./report_method.js";
import { context, verdictCard } from "./report_verdict.js";

/** Logs that were gathered in one place are one host of the case, and may still name several. @param {CaseResult} result */
const hasSeveralHosts = (result) => result.hosts.length > 1 || new Set(result.findings.map((f) => f.host)).size > 1;

/** @type {(id: string, opened: string, signal: AbortSignal, tools?: ReportTools) => Promise<Child>} */
export async function report(id, opened, signal, tools = {}) {
  /** @type {CaseResult} */
  const result = await get(path("case", id, "files", "findings.json"), signal);
  // An older result lacks the context, which the case has kept.
  result.context ??= /** @type {Case} */ (await get(path("case", id, "status"), signal)).report_settings?.context;
  const severalHosts = hasSeveralHosts(result);
  const findings = findingList(result.findings, id, severalHosts, tools);
  requestAnimationFrame(() => findings.reveal(opened));
  /** @type {ReportView} */
  const view = { result, findings, severalHosts, tools };
  return h(
    "div",
    "report",
    verdictCard(view),
    context(view),
    recommendations(view),
    hosts(view),
    modelsAccount(view),
    chain(view),
    findings.element,
    known(view),
    answers(view),
    indicators(view),
    droppedClaims(view),
    sigma(view),
    assumptions(view),
    coverage(view),
    modelsUsed(view),
  );
}
