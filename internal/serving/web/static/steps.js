// An episode's steps, as both a player and a reader see them.

import { count, h, table, words } from "./dom.js";

/** @param {string} name An enum's, such as IOC_TYPE_NETWORK_IP. */
export const plain = (name) => words(name.replace(/^(IOC_TYPE|VERDICT|REMEDY_VERB)_/, "").toLowerCase());

/** @param {Submission} submitted */
export const sizeOf = ({ pivots, remedies }) =>
  count(pivots.length, "pivot") + (remedies?.length ? ` and ${count(remedies.length, "remedy", "remedies")}` : "");

/** @param {Remedy} remedy */
export const remedyInWords = ({ verb, target, host }) => `${plain(verb).toLowerCase()} ${target}${host ? ` on ${host}` : ""}`;

/** @type {(action: Action | null) => [string, string]} */
export function spell(action) {
  const { search, read, inspect, shell, tag, submit_case: submitted } = action ?? {};
  /** @param {string | number} offset */
  const from = (offset) => Number(offset) ? ` from ${offset}` : "";
  if (search) return ["Search", `“${search.query}”${search.path && " in " + search.path}${from(search.offset)}`];
  if (read) return ["Read", read.path + from(read.offset)];
  if (inspect) return ["Inspect", inspect.path];
  if (shell) return ["Shell", shell.command];
  if (tag) return ["Tag", `${tag.label} = ${tag.value}`];
  if (submitted) return ["Submit", `${submitted.verdict === "VERDICT_CLEAN" ? "clean" : "compromised"}, ${sizeOf(submitted)}`];
  return ["Malformed", ""];
}

/** @type {(step: Step, number: number) => Child} */
export function caption(step, number) {
  const [verb, rest] = number ? spell(step.action) : ["Brief", ""];
  return [h("span", "count", number), h("b", {}, verb), h("code", "clamp", rest)];
}

/** @type {(headers: string[], rows: Child[][], results?: Child[]) => HTMLElement} */
const tableWithResults = (headers, rows, results) =>
  results ? table([...headers, "Result"], rows.map((row, i) => [...row, results[i]])) : table(headers, rows);

/** @type {(pivots: Pivot[], results?: Child[]) => HTMLElement} */
export const pivotTable = (pivots, results) =>
  tableWithResults(
    ["Value", "File"],
    pivots.map((p) => [
      [h("code", {}, p.ioc), h("small", "block", plain(p.type), p.reason && `. Reason: ${p.reason}`)],
      [h("small", {}, "in "), h("code", {}, p.artifact)],
    ]),
    results,
  );

/** @type {(remedies: Remedy[], results?: Child[]) => HTMLElement} */
export const remedyTable = (remedies, results) =>
  tableWithResults(
    ["Do", "Target", "Host"],
    remedies.map((r) => [plain(r.verb), h("code", {}, r.target), r.host && [h("small", {}, "on "), r.host]]),
    results,
  );
