// How far a report can be relied on: what was assumed, what was read, and which rules and models took part.

import { badge, button, count, h, section } from "./dom.js";
import { folded, listing, listingByHost, note, part } from "./report_parts.js";

/** The options of the command line that a case has as fields. @type {Record<string, { field: "zone" | "year", label: string }>} */
const fieldsByOption = { "--tz": { field: "zone", label: "Time zone" }, "--year": { field: "year", label: "Year" } };

/** Puts the advice of an assumption in terms of this page, whose reader has no command line. @type {(text: string, tools: ReportTools) => Child} */
function followable(text, { changeTimes }) {
  /** @param {string} option */
  const control = (option) => {
    const { field, label } = fieldsByOption[option];
    return changeTimes ? button(label, () => changeTimes(field), { class: "link" }) : label;
  };
  return text.split(/(give --tz or --year|give --(?:tz|year)|as --(?:tz|year) says|Give --hash-images)/).map((piece, i) => {
    if (i % 2 === 0) return piece;
    if (piece.endsWith("--hash-images")) return "Run the command postmortem analyze with --hash-images";
    const [first, second] = piece.match(/--\w+/g)?.map(control) ?? [];
    return piece.startsWith("as")
      ? ["as the case's ", first, " says"]
      : ["run the case again with another ", first, second && [" or ", second]];
  });
}

/** @param {ReportView} view */
export const assumptions = ({ result, tools }) =>
  part(
    "assumptions",
    "Assumptions and limits",
    h("ul", "assumptions", result.assumptions.map((text) => h("li", {}, followable(text, tools)))),
    note(
      "Times are in UTC. Lines and bytes are counted after decompression.",
      !result.secrets_shown && " Recognised passwords and keys are masked.",
    ),
  );

/** @type {Record<string, string>} */
const kindsInWords = {
  logins: "logins",
  files: "the host's files",
  commands: "commands",
  connections: "connections",
  requests: "web requests",
};

const problemsWorstFirst = ["unreadable", "partial", "unsupported"];

/** Files that may hide evidence come first. @param {FileCoverage} file */
const rankOf = (file) => (file.gaps?.length ? 0 : problemsWorstFirst.length) + problemsWorstFirst.indexOf(file.status);

/** @param {ReportView} view */
export function coverage(view) {
  const files = view.result.coverage;
  const unread = files.filter((file) => file.status !== "parsed").sort((a, b) => rankOf(a) - rankOf(b));
  const read = files.filter((file) => file.status === "parsed");
  const records = files.reduce((sum, file) => sum + file.records, 0);
  /** @param {FileCoverage} file */
  const row = (file) => [
    [
      h("code", {}, file.path),
      h("small", "block", file.detail),
      !!file.gaps?.length &&
      h("b", "block", "What was not read may hold: ", file.gaps.map((kind) => kindsInWords[kind] ?? kind).join(", "), "."),
    ],
    badge(file.status),
    file.records.toLocaleString("en"),
    file.skipped.toLocaleString("en"),
  ];
  /** An archive belongs to no one host. @param {FileCoverage[]} some */
  const listed = (some) => listingByHost(view, some, (file) => [file.host ?? "All hosts"], ["File", "Status", "#Records", "#Skipped"], row);
  return part(
    "coverage",
    "Coverage",
    note(`Read ${count(records, "record")} from ${count(files.length, "file")}.`),
    unread.length > 0 && [h("h3", {}, "Not read in full"), listed(unread)],
    read.length > 0 && folded(`${count(read.length, "file")} read in full`, () => listed(read)),
  );
}

/** @type {(view: ReportView) => Child} */
export function sigma({ result: { sigma } }) {
  if (!sigma) return null;
  /** @param {SigmaRule} rule */
  const row = (rule) => [
    [rule.title, rule.author && h("small", {}, " by ", rule.author), h("code", "block soft", rule.file), h("small", "block", rule.detail)],
    rule.level,
    rule.records.toLocaleString("en"),
    rule.matches.toLocaleString("en"),
  ];
  /** @type {(status: string, outcome: string) => Child} */
  const group = (status, outcome) => {
    const rules = sigma.rules.filter((rule) => rule.status === status).sort((a, b) => b.matches - a.matches);
    const draw = () => listing(rules, ["Rule", "Level", "#Records", "#Matches"], row);
    return rules.length > 0 && folded(`${count(rules.length, "rule")} ${outcome}`, draw);
  };
  return part(
    "sigma",
    "Sigma rules",
    note(
      `Of ${count(sigma.rules.length, "rule")}, ${sigma.ran} ran and ${sigma.matched} matched. `,
      "A rule that could not run, or that had no records, says nothing about this evidence.",
    ),
    group("not_run", "could not run"),
    group("no_records", "had no records in this evidence"),
    group("ran", "ran"),
  );
}

/** @type {(view: ReportView) => Child} */
export const modelsUsed = ({ result: { models } }) =>
  models && section(
    "Models",
    note(`Model ${models.model}, audited by ${models.auditor_model}, in ${count(models.iterations, "iteration")}.`),
    listing(models.usage, ["Agent", "#Requests", "#Tokens in", "#Tokens out"], (used) => [
      used.agent,
      ...[used.replies, used.input_tokens, used.output_tokens].map((figure) => figure.toLocaleString("en")),
    ]),
  );
