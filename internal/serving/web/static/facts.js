// An episode's answer key as a short list, with the steps whose output holds each fact.

import { badge, button, h } from "./dom.js";
import { nodeNamer } from "./nodes.js";

/** @param {string} text */
const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&");

/** How logs write a time in UTC: as ISO 8601, syslog, a web server and the audit log do. @param {Date} time */
function timePatterns(time) {
  const [, day, month, year, clock] = time.toUTCString().split(" ");
  return [
    `${time.toISOString().slice(0, 10)}[T ]${clock}Z?`,
    `${month} +0?${Number(day)} ${clock}`,
    `${day}/${month}/${year}:${clock}`,
    String(Math.floor(time.getTime() / 1000)),
  ];
}

/** A site's key names the host of a file or an account, and that host's own records do not. @param {KeyNode} node */
const withoutHost = ({ type, expected_ioc }) => expected_ioc.replace(type === "IOC_TYPE_USER_ACCOUNT" ? /@.*/ : /^\/hosts\/[^/]+/, "");

/** Matches whole values only, so that 10.0.0.1 is not found in 10.0.0.12. @param {KeyNode} node */
function patternOf(node) {
  const time = new Date(node.expected_ioc);
  if (node.type === "IOC_TYPE_EVENT_TIMESTAMP" && !isNaN(time.getTime())) return `(?<!\\d)(?:${timePatterns(time).join("|")})(?!\\d)`;
  const spellings = [node.expected_ioc, ...node.equal_forms, withoutHost(node)].filter(Boolean).map(literal);
  return `(?<![\\w.-])(?:${spellings.join("|")})(?![\\w-]|\\.\\w)`;
}

/** Where a step's view begins to show evidence, and not to repeat the action. @param {Step} step */
function evidenceStart({ action, result }) {
  const view = result.observation?.current_view ?? "";
  if (result.error || action?.tag || action?.submit_case) return view.length;
  const hasTitleLine = action?.search || action?.read || action?.inspect;
  return hasTitleLine ? (view + "\n").indexOf("\n") : 0;
}

/** @param {Step} step */
const evidenceOf = (step) => step.result.observation?.current_view.slice(evidenceStart(step)) ?? "";

/** Gives the key's facts, and then the look-alikes that the case named. @type {(truth: Truth, steps: Step[]) => Fact[]} */
export function factsOf(truth, steps) {
  const [outputs, report] = [steps.map(evidenceOf), steps.at(-1)?.result.report];
  const nameOf = nodeNamer(truth.scenario_name, truth);
  const facts = Object.entries(/** @type {Record<string, KeyNode>} */ (truth.nodes)).map(([id, node]) => {
    const pattern = new RegExp(patternOf(node));
    const shownAt = outputs.flatMap((output, number) => pattern.test(output) ? [number] : []);
    return { id, name: nameOf(id), node, pattern, shownAt, matched: report ? !!report.breakdown[id]?.matched : undefined };
  });
  return facts
    .filter((fact) => !fact.node.is_honeypot || fact.matched)
    .sort((a, b) => Number(a.node.is_honeypot) - Number(b.node.is_honeypot) || a.id.localeCompare(b.id));
}

/** Gives a step's view with the facts' values marked. @type {(step: Step, facts: Fact[]) => Child} */
export function markedView(step, facts) {
  const view = step.result.observation?.current_view ?? "";
  if (!facts.length) return view;
  const longestFirst = facts.toSorted((a, b) => b.node.expected_ioc.length - a.node.expected_ioc.length);
  const anyValue = new RegExp(`(${longestFirst.map((fact) => fact.pattern.source).join("|")})`);
  // Splitting on a group puts each match at an odd index.
  return [view.slice(0, evidenceStart(step)), evidenceOf(step).split(anyValue).map((part, i) => i % 2 ? h("mark", {}, part) : part)];
}

const mostStepLinks = 6;

/** @type {(fact: Fact, goTo: (step: number) => void) => Child} */
function stepLinks({ shownAt }, goTo) {
  if (!shownAt.length) return "In no step's output as plain text";
  /** @param {number} number */
  const link = (number) => [" ", button(String(number), () => goTo(number), { class: "link", "aria-label": `Go to step ${number}` })];
  const more = shownAt.length - mostStepLinks;
  return [shownAt.length > 1 ? "In steps" : "In step", shownAt.slice(0, mostStepLinks).map(link), more > 0 && ` and ${more} more`];
}

/** An episode without a grade neither hit nor missed. @param {Fact} fact */
function fateOf({ node, matched }) {
  if (matched === undefined) return null;
  return node.is_honeypot ? badge("fooled") : badge(matched ? "hit" : "missed");
}

/** @type {(fact: Fact, goTo: (step: number) => void) => HTMLElement} */
export const factItem = (fact, goTo) =>
  h(
    "li",
    {},
    h("div", "spread", h("small", {}, fact.node.is_honeypot ? "A harmless look-alike" : fact.name), fateOf(fact)),
    h("code", "block", fact.node.expected_ioc),
    fact.node.required_artifact !== fact.node.expected_ioc && h("small", "block", fact.node.required_artifact),
    h("small", "block", stepLinks(fact, goTo)),
  );
