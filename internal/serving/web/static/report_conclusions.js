// What a report concludes from its findings: the chain, the twelve answers, the indicators and the models' words.

import { badge, h, section, when } from "./dom.js";
import { valueName } from "./report_findings.js";
import { listing, listingByHost, note, passage, stageName } from "./report_parts.js";

/** Steps keep their numbers in the whole chain when they are told by host. @type {(view: ReportView) => Child} */
export function chain(view) {
  const { result, findings, severalHosts } = view;
  const steps = result.chain.flatMap(({ finding, link }, i) => {
    const f = findings.get(finding);
    return f ? [{ f, link, number: i + 1 }] : [];
  });
  /** @param {typeof steps} some */
  const told = (some) =>
    listingByHost(view, some, ({ f }) => [f.host], ["#Step", "Time (UTC)", "Stage", "What happened", "Severity"], ({ f, link, number }) => [
      number,
      h("time", {}, when(f.time)),
      stageName(f.stage),
      [findings.link(f.id, f.title), h("small", "block", link)],
      badge(f.severity),
    ]);
  const byHost = () =>
    [...Map.groupBy(steps, ({ f }) => f.host)].map(([host, own]) => [h("h3", {}, "On ", host || "an unnamed host"), told(own)]);
  return steps.length > 0 && section(
    "The chain",
    note("The intrusion in order, with what ties each step to the rest.", severalHosts && " Steps are numbered across all hosts."),
    severalHosts ? byHost() : told(steps),
  );
}

/** @param {ReportView} view */
export function answers(view) {
  const { result, findings } = view;
  const asked = Object.entries(result.answers).map(([key, answer]) => ({ key, ...answer })).sort((a, b) => a.number - b.number);
  /** An answer that rests on no finding is about the whole case. @param {Answer} a */
  const hostsOf = (a) => a.findings.length > 0 ? findings.hostsOf(a.findings) : ["All hosts"];
  return section(
    "Twelve questions",
    note(
      "No means that the evidence which would show it was read, and showed nothing. Unknown means that the evidence does not settle it.",
    ),
    listingByHost(view, asked, hostsOf, ["Question", "Answer", "Grounds"], (a) => {
      const explained = result.models?.answers?.[a.key];
      return [
        a.question,
        [badge(a.answer), a.answer !== "unknown" && [" ", h("small", "confidence", a.confidence.toLowerCase(), " confidence")]],
        [a.detail, findings.links(a.findings), explained?.text && passage(view, explained)],
      ];
    }),
  );
}

/** @type {(view: ReportView) => Child} */
export function indicators(view) {
  const { result, findings } = view;
  const unproven = result.chain.length === 0 && " Nothing proves them hostile yet, so check each one before you block it.";
  return result.indicators.length > 0 && section(
    "Indicators",
    note("Values to hunt for on other hosts, from the findings of medium severity and above.", unproven),
    listingByHost(view, result.indicators, (i) => findings.hostsOf(i.findings), ["Type", "Value", "Intel", "Findings"], (i) => [
      valueName(i.type),
      h("code", {}, i.value),
      i.intel && [badge(i.intel.verdict), h("small", "block", i.intel.detail), h("small", "block", i.intel.sources.join(", "))],
      findings.links(i.findings),
    ]),
  );
}

/** @type {(view: ReportView) => Child} */
export const droppedClaims = ({ result, findings }) =>
  result.dropped.length > 0 && section(
    "Dropped and trimmed claims",
    note(
      "Models made these claims, and the evidence did not support them as made. Where a claim was trimmed, only the supported part is among the findings.",
    ),
    listing(
      result.dropped,
      ["Claim", "Why"],
      (d) => [d.finding.title, [d.reason, d.trimmed_to && [" Trimmed to", findings.links([d.trimmed_to])]]],
    ),
  );

/** @type {(view: ReportView) => Child} */
export function modelsAccount(view) {
  const { narrative = [], profile = [] } = view.result.models ?? {};
  return narrative.length + profile.length > 0 && section(
    "A model's account",
    note("A second model, the auditor, checked each paragraph against the findings that it names."),
    narrative.map((written) => passage(view, written)),
    profile.length > 0 && h("h3", {}, "The attacker"),
    profile.map((written) => passage(view, written)),
  );
}
