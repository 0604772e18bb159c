// How an action follows from earlier steps: it repeats one, or shows what one left out.

import { fitsAField } from "./limits.js";

/** The server orders fields its own way, and gives an offset as a string. @type {(value: unknown) => unknown} */
function canonical(value) {
  if (Array.isArray(value)) return value.map(canonical);
  if (typeof value !== "object" || !value) return String(value);
  const isSet = (/** @type {unknown} */ field) => field !== undefined && !(Array.isArray(field) && field.length === 0);
  return Object.entries(value).filter(([, field]) => isSet(field)).map(([name, field]) => [name, canonical(field)]).sort();
}

/** Compares two actions, pivots or remedies. @type {(a: unknown, b: unknown) => boolean} */
export const isSame = (a, b) => JSON.stringify(canonical(a)) === JSON.stringify(canonical(b));

/** The shell's working directory after a step. @type {(steps: Step[], number: number) => string} */
export function directoryAfter(steps, number) {
  const last = steps.slice(0, number + 1).findLast((step) => step.action?.shell);
  return / The working directory is (\/.*?)\.(?: MILESTONE.*| The budget ran out.*)?$/.exec(last?.result.observation.last_action_log ?? "")
    ?.[1] ?? "/";
}

/** Gives the number of a step that already shows all that an action would, or 0. @type {(steps: Step[], action: Action) => number} */
export function earlierStep(steps, action) {
  const latest = steps.length - 1;
  /** @param {number} number */
  const wouldChangeNothing = (number) => {
    if (action.tag) return steps[latest].result.observation.tagged_evidence[action.tag.label] === action.tag.value;
    if (!action.shell) return !action.submit_case;
    const here = directoryAfter(steps, latest);
    return directoryAfter(steps, number - 1) === here && directoryAfter(steps, number) === here;
  };
  return Math.max(0, steps.findLastIndex((step, number) => isSame(step.action, action) && wouldChangeNothing(number)));
}

const continuedCommand = /^\( (.*)\n\) 2>&1 \| tail -c \d+$/s;

/** Gives the command whose output a command continues, or else the command itself. @param {string} command */
export const originalCommand = (command) => continuedCommand.exec(command)?.[1] ?? command;

/** The shell has no offset, so the command runs again and keeps only the bytes that were cut. @type {(steps: Step[], number: number) => Action | undefined} */
function restOfOutput(steps, number) {
  const { action, result } = steps[number];
  const cut = /(?:^|\n)\[cut: \d+ more line\(s\), (\d+) bytes;.*\](?:\n\[.*\])*$/.exec(result.observation.current_view);
  if (!action?.shell || !cut || result.error) return;
  const [original, directory] = [originalCommand(action.shell.command), directoryAfter(steps, number - 1)];
  // The person may have changed directory since.
  const goBack = original === action.shell.command ? `cd '${directory.replaceAll("'", `'\\''`)}'; ` : "";
  const command = `( ${goBack}${original}\n) 2>&1 | tail -c ${cut[1]}`;
  return fitsAField(command) ? { shell: { command } } : undefined;
}

/** The action that shows what a view left out, if there is more. @type {(steps: Step[], number: number) => Action | undefined} */
export function continuation(steps, number) {
  const { action, result } = steps[number];
  const view = result.observation.current_view;
  const listed = /continue at offset=(\d+)\]$/.exec(view);
  const window = /^READ .* \[offset=(\d+), \+(\d+) chars\]/.exec(view);
  if (action?.search && listed) return { search: { ...action.search, offset: listed[1] } };
  if (action?.read && window && !/\[EOF( in 0 chars)?\]$/.test(view)) {
    return { read: { ...action.read, offset: Number(window[1]) + Number(window[2]) } };
  }
  return restOfOutput(steps, number);
}
