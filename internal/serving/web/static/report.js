// A case's findings.json, with each citation opening in its context.

import { get, path } from "./api.js";
import { badge, button, count, h, inParts, route, section, table, when, words } from "./dom.js";
import { known } from "./report_known.js";

/** @param {Citation} c */
function citation(c) {
  const place = `${c.host ? c.host + ":" : ""}${c.path}`;
  const origin = c.rendered_by ? `Put into words by ${c.rendered_by}` : `Bytes ${c.offset} to ${c.offset + c.length}`;
  return h(
    "details",
    "citation",
    h("summary", {}, h("code", {}, place), h("code", "soft clamp", c.quote)),
    h("pre", {}, c.before && h("span", {}, c.before), h("mark", {}, c.quote), c.after && h("span", {}, c.after)),
    h("small", "block", origin, ` · ${c.tool_call_id}`, c.sha256 && [" · SHA-256 ", h("code", {}, c.sha256)]),
  );
}

/** Its body is drawn when it is first opened, since there may be thousands. @type {(f: Finding, caseID: string, tools: ReportTools) => HTMLDetailsElement} */
function finding(f, caseID, tools) {
  const body = () =>
    h(
      "div",
      "stack",
      h("p", {}, f.description),
      h(
        "p",
        "soft",
        [
          f.host,
          words(f.stage),
          f.technique,
          f.confidence.toLowerCase() + " confidence",
          f.rule ? "rule " + f.rule : `the ${f.agent} specialist`,
        ]
          .filter(Boolean).join(" · "),
        f.requires_human_review && [" · ", h("b", {}, "needs review by a person")],
        f.time && [" · ", h("a", { href: route("cases", caseID, "timeline", f.time) }, "Timeline around it")],
      ),
      f.audit_note && h("p", "soft", "Auditor: ", f.audit_note),
      f.citations.map(citation),
      tools.findingTools?.(f),
    );
  const ontoggle = () => {
    if (element.childElementCount === 1) element.append(body());
    // So that the address can be shared, and Back returns here.
    if (element.open) history.replaceState(null, "", route("cases", caseID, "report", f.id));
  };
  const element = h(
    "details",
    { class: "finding", id: f.id, "data-tone": f.severity, ontoggle },
    h("summary", {}, badge(f.severity), h("code", "soft", f.id), h("span", "strong", f.title), h("time", {}, when(f.time))),
  );
  return element;
}

/** @type {(id: string, opened: string, signal: AbortSignal, tools?: ReportTools) => Promise<Child>} */
export async function report(id, opened, signal, tools = {}) {
  /** @type {CaseResult} */
  const result = await get(path("case", id, "files", "findings.json"), signal);
  const findings = new Map(result.findings.map((f) => [f.id, { ...f, element: finding(f, id, tools) }]));
  /** @param {string} findingID */
  const reveal = (findingID) => {
    const element = findings.get(findingID)?.element;
    if (element) element.open = true;
    element?.querySelector("summary")?.focus();
    element?.scrollIntoView();
  };
  requestAnimationFrame(() => reveal(opened));
  /** @type {(findingID: string, label?: string) => Child} */
  const link = (findingID, label = findingID) =>
    button(label, () => reveal(findingID), { class: label === findingID ? "link mono" : "link" });
  /** @param {string[]} ids */
  const links = (ids) => [ids.slice(0, 5).map((one) => [" ", link(one)]), ids.length > 5 && h("small", {}, ` and ${ids.length - 5} more`)];
  /** @type {(title: string, passages?: Passage[]) => Child} */
  const prose = (title, passages = []) =>
    passages.length > 0 && section(title, passages.map((p) => h("p", "passage", p.text, links(p.findings))));
  /** @type {<T>(title: string, items: T[], headers: string[], row: (item: T) => Child[]) => Child} */
  const listing = (title, items, headers, row) =>
    items.length > 0 && section(title, inParts(items, 40, (part) => table(headers, part.map(row))));

  const answers = Object.values(result.answers).sort((a, b) => a.number - b.number);
  const unread = result.coverage.filter((file) => file.status !== "parsed");
  const records = result.coverage.reduce((sum, file) => sum + file.records, 0);
  return [
    h(
      "div",
      { class: "card verdict", "data-tone": result.verdict },
      h("h2", {}, words(result.verdict)),
      h("p", {}, result.summary),
      result.partial && h("p", {}, h("b", {}, "This result is partial. "), result.partial),
    ),
    prose("A model's account", result.models?.narrative),
    listing("The chain", result.chain, ["Time (UTC)", "Stage", "Step", "Severity"], (step) => {
      const f = findings.get(step.finding);
      return f
        ? [h("time", {}, when(f.time)), words(f.stage), [link(f.id, f.title), h("small", "block", step.link)], badge(f.severity)]
        : [];
    }),
    section(
      count(findings.size, "finding"),
      h("div", {}, [...findings.values()].map((f) => f.element)),
    ),
    known(result, tools),
    listing(
      "Twelve questions",
      answers,
      ["Question", "Answer", "Grounds"],
      (a) => [a.question, badge(a.answer), [a.detail, links(a.findings)]],
    ),
    prose("The attacker, in a model's words", result.models?.profile),
    prose("What a model recommends", result.models?.recommendations),
    listing("Indicators", result.indicators, ["Type", "Value", "Intel", "Findings"], (i) => [
      words(i.type.toLowerCase()),
      h("code", {}, i.value),
      i.intel && [badge(i.intel.verdict), h("small", "block", i.intel.detail)],
      links(i.findings),
    ]),
    listing(
      "Dropped and trimmed claims",
      result.dropped,
      ["Claim", "Why"],
      (d) => [d.finding.title, [d.reason, d.trimmed_to && links([d.trimmed_to])]],
    ),
    listing("Not read in full", unread, ["File", "Status", "Why"], (file) => [h("code", {}, file.path), badge(file.status), file.detail]),
    section(
      "Coverage and assumptions",
      h(
        "ul",
        "plain",
        [`${count(records, "record")} were read from ${count(result.coverage.length, "file")}.`, ...result.assumptions].map((text) =>
          h("li", {}, text)
        ),
      ),
    ),
  ];
}
