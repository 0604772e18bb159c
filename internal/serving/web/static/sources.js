// Which file showed a line of a view. An empty answer means that the view does not say.

import { provenanceOf, resolve } from "./commands.js";
import { directoryAfter, originalCommand } from "./followups.js";

/** @param {string} line */
const fileOfHit = (line) => /^ {2}(\/.*) {2}hits=\d+ {2}relevance=/.exec(line)?.[1] ?? "";

/** @type {(lines: string[], at: number) => string} */
function sourceInSearch(lines, at) {
  // A search of one file has its hit on the second line, and then quotes the file.
  if (/ line\(s\) matched\.$/.test(lines[0])) return fileOfHit(lines[1] ?? "");
  const hasOneHit = /: 1 file\(s\) matched\.$/.test(lines[0]);
  return fileOfHit(lines[hasOneHit ? lines.length - 1 : at]);
}

/** @type {(name: string, operand: string) => boolean} */
function fitsOperand(name, operand) {
  const [start, end, ...more] = operand.split("*");
  if (end === undefined) return name === operand;
  return more.length === 0 && operand !== "*" && name.startsWith(start) && name.endsWith(end);
}

/** Neither a time nor a complaint of grep's is a name. @param {string} line */
const prefixOf = (line) => /^(?!grep: |[\dT[-]*\d\d:\d\d:\d\d)([^\s:"'=]+):/.exec(line)?.[1];

/** grep starts a line with its file's name, if it searched several. @type {(line: string, command: Provenance) => string} */
function fileOfPrefix(line, { operands, locate, showsContext, keepsLines }) {
  const name = prefixOf(line);
  // On a line of context, the name runs on into the text.
  if (!name || showsContext && /-[^/]*$/.test(name)) return "";
  // These fit any name, so they prove nothing of a line that a later program has cut.
  const takesAnyName = keepsLines && operands.some((operand) => operand === "*" || operand === ".");
  const isBelowAnOperand = operands.some((operand) => operand === "." || name.startsWith(operand.split(/[*?]/)[0] || "/"));
  const isAFile = name.includes("/") ? name.startsWith("/") || isBelowAnOperand : operands.some((operand) => fitsOperand(name, operand));
  return takesAnyName || isAFile ? locate(name) : "";
}

/** @type {(lines: string[], at: number, command: Provenance) => string} */
function sourceInOutput(lines, at, command) {
  if (command.onlyFile) return command.onlyFile;
  if (command.listsFiles) {
    const paths = lines[at].match(/(?<=^|\s)\/[^\s:]+/g) ?? [];
    return paths.length === 1 ? paths[0] : "";
  }
  if (command.prefixesLines) return fileOfPrefix(lines[at], command);
  const header = command.headsFiles && lines.slice(0, at + 1).findLast((line) => /^==> .* <==$/.test(line));
  return header ? command.locate(header.slice("==> ".length, -" <==".length)) : "";
}

/** Gives nothing for a step that ran no command. @type {(steps: Step[], number: number) => Provenance | undefined} */
export function provenanceAt(steps, number) {
  const command = steps[number].action?.shell?.command;
  return command ? provenanceOf(originalCommand(command), directoryAfter(steps, number - 1)) : undefined;
}

/** @type {(steps: Step[], number: number, line: number) => string} */
export function sourceOf(steps, number, line) {
  const { action, result } = steps[number];
  const { current_view, artifact_metadata } = result.observation;
  const lines = current_view.split("\n");
  if (result.error) return "";
  if (action?.search) return sourceInSearch(lines, line);
  const command = provenanceAt(steps, number);
  if (command) return sourceInOutput(lines, line, command);
  const opened = action?.read ?? action?.inspect;
  // A folder's listing has no metadata.
  return opened && artifact_metadata ? resolve("/", opened.path.trim()) : "";
}
