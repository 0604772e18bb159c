// A case of several hosts: each one's verdict, and the intruder's moves between them.

import { badge, count, h, section, when } from "./dom.js";
import { hopMap } from "./report_hops.js";
import { hostName, listing, note } from "./report_parts.js";

const worstFirst = ["compromised", "suspicious", "insufficient_evidence", "no_evidence_of_compromise"];

/** A sensor is never judged itself. @param {CaseHost} host */
const verdictOf = (host) => host.sensor ? badge("network sensor") : badge(host.verdict);

/** A backup of a host's /etc in which nothing was found is no host to a reader. @param {CaseHost} host */
const isQuietCopy = (host) => host.settings_of && host.verdict === "insufficient_evidence";

/** @param {CaseHost} host */
const rankOf = (host) => host.sensor ? worstFirst.length : worstFirst.indexOf(host.verdict);

/** The worst come first, and of those the first that the intruder reached. @type {(a: CaseHost, b: CaseHost) => number} */
const inOrder = (a, b) => rankOf(a) - rankOf(b) || (a.taken_at ?? "").localeCompare(b.taken_at ?? "");

/** @param {CaseHost} host */
const facts = (host) =>
  [host.system, host.zone && "zone " + host.zone, count(host.files, "file") + " collected", host.addresses?.join(", ")].filter(Boolean)
    .join(" · ");

/** @param {CaseHost} host */
const firstSeen = (host) => host.taken_at && ["Intruder first seen ", h("time", {}, when(host.taken_at)), " UTC"];

/** @type {(view: ReportView) => Child} */
function moves({ result, findings }) {
  const unproven = (result.unproven_hops ?? []).map((hop) => ({ ...hop, unproven: true }));
  /** @type {Hop[]} */
  const hops = [...result.hops ?? [], ...unproven].sort((a, b) => (a.time ?? "").localeCompare(b.time ?? ""));
  if (hops.length === 0) {
    return result.verdict === "compromised" && note("No move from one host to another was found. Only moves by SSH are followed.");
  }
  const numbered = hops.map((hop, i) => ({ ...hop, number: i + 1 }));
  return [
    h("h3", {}, "From host to host"),
    note(
      "An arrow between two hosts is a move by SSH, and the table below lists each one. The intruder may have been there before the records begin.",
      unproven.length > 0 && " A dashed arrow is the intruder's login from a host whose own records show no intruder.",
    ),
    hopMap(result.hosts, hops),
    listing(numbered, ["#Hop", "Time (UTC)", "Move", "Finding"], (hop) => [
      hop.number,
      h("time", {}, when(hop.time)),
      [
        "From ",
        hostName(hop.from),
        " to ",
        hostName(hop.to),
        " as ",
        h("code", {}, hop.account),
        hop.unproven && h("small", "block", `The records of ${hop.from} show no intruder.`),
      ],
      findings.links([hop.finding]),
    ]),
  ];
}

/** @type {(view: ReportView) => Child} */
export function hosts(view) {
  const listed = view.result.hosts.filter((host) => !isQuietCopy(host)).sort(inOrder);
  return view.result.hosts.length > 1 && section(
    "Hosts",
    listing(listed, ["Host", "Verdict", "Details"], (host) => [
      hostName(host.name),
      [verdictOf(host), host.note && h("small", "block host-note", host.note)],
      [firstSeen(host), host.taken_from && ", coming from " + host.taken_from, h("small", "block", facts(host))],
    ]),
    moves(view),
  );
}
