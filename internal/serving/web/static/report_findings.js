// The findings of a report, with each citation opening in its context, and the links that lead to them.

import { badge, button, count, h, route, when, words } from "./dom.js";
import { hostName, note, part, stageName } from "./report_parts.js";

const linksAtOnce = 5;

/** @type {Record<string, string>} */
const valueNames = {
  NETWORK_IP: "Address",
  EVENT_TIMESTAMP: "Time",
  PATH_TO_FILE: "File",
  COMMAND_STRING: "Command",
  USER_ACCOUNT: "Account",
  FILE_HASH: "Hash",
  DOMAIN_NAME: "Domain",
};

/** @param {string} type */
export const valueName = (type) => valueNames[type] ?? words(type.toLowerCase());

/** @param {Finding} f */
const affectsVerdict = (f) => f.severity !== "low" && f.severity !== "info";

/** The same in every report that has the finding. @param {Finding} f */
const keyOf = (f) => `${f.host} ${f.fingerprint ?? f.title}`;

/** @param {Citation} c @param {string} key */
function citation(c, key) {
  const place = `${c.host ? c.host + ":" : ""}${c.path}${c.line ? ", line " + c.line : ""}`;
  const origin = c.rendered_by
    ? `Not a literal quote: rendered as text by ${c.rendered_by}`
    : `Bytes ${c.offset} to ${c.offset + c.length}`;
  return h(
    "details",
    { class: "citation", "data-key": key },
    h("summary", {}, h("code", {}, place), h("code", "soft clamp", c.quote)),
    h("pre", {}, c.before && h("span", {}, c.before), h("mark", {}, c.quote), c.after && h("span", {}, c.after)),
    h("small", "block", origin, ` · audit log ${c.tool_call_id}`, c.sha256 && [" · SHA-256 ", h("code", {}, c.sha256)]),
  );
}

/** @type {(f: Finding, caseID: string) => HTMLElement} */
function labels(f, caseID) {
  const isRisky = !f.rule && f.hallucination_risk && f.hallucination_risk !== "none";
  const facts = [
    f.host,
    stageName(f.stage),
    f.technique,
    f.confidence.toLowerCase() + " confidence",
    f.rule ? "rule " + f.rule : `found by a model, the ${f.agent} specialist`,
    isRisky && `${f.hallucination_risk} risk of hallucination`,
    f.fingerprint && "fingerprint " + f.fingerprint,
  ];
  return note(
    facts.filter(Boolean).join(" · "),
    f.requires_human_review && [" · ", h("b", {}, "needs review by a person")],
    f.time && [" · ", h("a", { href: route("cases", caseID, "timeline", f.time) }, "Timeline around it")],
  );
}

/** @type {(f: Finding, caseID: string, tools: ReportTools) => HTMLElement} */
const body = (f, caseID, tools) =>
  h(
    "div",
    "stack",
    h("p", {}, f.description),
    f.severity_reason && h("p", "passage", f.severity_reason),
    labels(f, caseID),
    f.audit_note && note("Auditor: ", f.audit_note),
    f.iocs.length > 0 &&
      h("p", "values", f.iocs.map((ioc) => h("span", {}, h("small", {}, valueName(ioc.type)), " ", h("code", {}, ioc.value)))),
    f.citations.map((c, i) => citation(c, `${keyOf(f)} ${i}`)),
    tools.findingTools?.(f),
  );

/**
 * Its body is drawn when it is first opened, since there may be thousands.
 * @type {(f: Finding, caseID: string, severalHosts: boolean, tools: ReportTools) => HTMLDetailsElement}
 */
function finding(f, caseID, severalHosts, tools) {
  const ontoggle = () => {
    if (element.childElementCount === 1) element.append(body(f, caseID, tools));
    // So that the address can be shared, and Back returns here.
    if (element.open) history.replaceState(null, "", route("cases", caseID, "report", f.id));
  };
  const title = h(
    "span",
    "strong",
    severalHosts && [hostName(f.host), " "],
    f.title,
    f.sigma && h("small", "block", `Sigma rule by ${f.sigma.author || "an unnamed author"}`),
  );
  const element = h(
    "details",
    { class: "finding", id: f.id, "data-key": keyOf(f), "data-tone": f.severity, ontoggle },
    h("summary", {}, badge(f.severity), h("code", "soft", f.id), title, h("time", {}, when(f.time))),
  );
  return element;
}

/** @type {(findings: Finding[], caseID: string, severalHosts: boolean, tools: ReportTools) => FindingList} */
export function findingList(findings, caseID, severalHosts, tools) {
  const byID = new Map(findings.map((f) => [f.id, f]));
  const elements = new Map(findings.map((f) => [f.id, finding(f, caseID, severalHosts, tools)]));
  /** @type {FindingList["reveal"]} */
  const reveal = (id) => {
    const element = elements.get(id);
    if (element) element.open = true;
    element?.querySelector("summary")?.focus();
    element?.scrollIntoView();
  };
  /** @type {FindingList["link"]} */
  const link = (id, label = id) => button(label, () => reveal(id), { class: label === id ? "link mono" : "link" });
  const allMinor = findings.length > 0 && !findings.some(affectsVerdict);
  return {
    get: (id) => byID.get(id),
    hostsOf: (ids) => [...new Set(ids.flatMap((id) => byID.get(id)?.host ?? []))],
    reveal,
    link,
    links: (ids) => [
      ids.slice(0, linksAtOnce).map((id) => [" ", link(id)]),
      ids.length > linksAtOnce && h("small", {}, ` and ${ids.length - linksAtOnce} more`),
    ],
    element: part(
      "findings",
      count(findings.length, "finding"),
      allMinor && note("None is of medium severity or above. Those of low and info severity do not affect the verdict."),
      h("div", {}, [...elements.values()]),
    ),
  };
}
