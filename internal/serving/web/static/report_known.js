// What the known-good file and the baseline did to a case: the findings that they set aside, and why.

import { badge, count, h, inParts, section, table, when, words } from "./dom.js";

/** @param {SetAside} aside */
function setAside({ finding, lowered_to }) {
  const facts = [finding.host, when(finding.time), lowered_to && `lowered, and still reported as ${lowered_to}`];
  return h("p", {}, badge(finding.severity), " ", finding.title, h("small", "block", facts.filter(Boolean).join(" · ")));
}

/** @type {(result: CaseResult, tools: ReportTools) => Child} */
export function known({ known }, { dismissedTools }) {
  if (!known) return null;
  /** @param {KnownEntry} entry */
  const row = (entry) => [
    [words(entry.kind), " ", h("code", {}, entry.value)],
    entry.reason,
    [
      entry.logins > 0 && h("p", {}, `${count(entry.logins, "login")} treated as usual.`),
      entry.set_aside.map(setAside),
      entry.logins + entry.set_aside.length === 0 && h("p", "soft", "No finding."),
      dismissedTools?.(entry),
    ],
  ];
  return section(
    "Dismissed or known to be good",
    h("p", {}, `Without these entries, the verdict would be: ${words(known.verdict_without).toLowerCase()}.`),
    inParts(known.entries, 40, (part) => table(["Entry", "Reason", "What it set aside"], part.map(row))),
    known.indirect.length > 0 &&
      [h("p", {}, "These findings depended on the ones above, and fell with them:"), known.indirect.map(setAside)],
  );
}
