// What the known-good file and the baseline did to a case: the findings that they set aside, and why.

import { badge, count, h, when, words } from "./dom.js";
import { listing, part } from "./report_parts.js";

/** @param {string} verdict */
const inWords = (verdict) => words(verdict).toLowerCase();

/** @param {Suppressed} entry */
function suppressed({ finding, lowered_to }) {
  const facts = [finding.host, when(finding.time), lowered_to && `lowered, and still reported as ${lowered_to}`];
  return h("p", {}, badge(finding.severity), " ", finding.title, h("small", "block", facts.filter(Boolean).join(" · ")));
}

/** @type {(view: ReportView) => Child} */
export function known({ result: { known }, tools: { dismissedTools } }) {
  if (!known) return null;
  /** @param {KnownEntry} entry */
  const row = (entry) => [
    [words(entry.kind), " ", h("code", {}, entry.value)],
    entry.reason,
    [
      entry.logins > 0 && h("p", {}, `${count(entry.logins, "login")} treated as usual.`),
      entry.set_aside.map(suppressed),
      entry.logins + entry.set_aside.length === 0 &&
      h(
        "p",
        "soft",
        entry.matched
          ? "Only what would not be listed without these entries, such as a finding that a dismissed one had hidden."
          : "No finding.",
      ),
      dismissedTools?.(entry),
    ],
  ];
  return part(
    "known",
    "Dismissed or known to be good",
    h("p", {}, `These entries were accepted without checking. Without them, the verdict would be: ${inWords(known.verdict_without)}.`),
    known.hosts_without.length > 1 &&
      h(
        "p",
        "soft",
        "Each host without them: ",
        known.hosts_without.filter((host) => !host.sensor).map((host) => `${host.name}: ${inWords(host.verdict)}`).join("; "),
        ".",
      ),
    listing(known.entries, ["Entry", "Reason", "What it set aside"], row),
    known.indirect.length > 0 &&
      [h("p", {}, "These findings depended on the ones above, and were removed or lowered with them:"), known.indirect.map(suppressed)],
  );
}
