// The server charges for an action that breaks a limit, so the page refuses it first.

const maxFieldBytes = 4096;
const maxEntries = 256;

/** @type {Record<string, string>} */
export const fieldLabels = { query: "Text", path: "Path", offset: "Offset", label: "Label", value: "Value", command: "Command" };

/** @param {string} text */
export const fitsAField = (text) => new TextEncoder().encode(text).length <= maxFieldBytes;

/** @param {Record<string, string>} fields By their labels. */
export function checkLengths(fields) {
  for (const [label, text] of Object.entries(fields)) {
    if (!fitsAField(text)) throw new Error(`${label} is too long: the limit is ${maxFieldBytes.toLocaleString("en")} bytes.`);
  }
}

/** @param {Record<string, string>} fields By their labels. */
export function checkFilled(fields) {
  for (const [label, text] of Object.entries(fields)) {
    if (!text.trim()) throw new Error(`${label} is empty.`);
  }
}

/** @type {(entries: unknown[], plural: string) => void} */
export function checkRoom(entries, plural) {
  if (entries.length >= maxEntries) throw new Error(`A case may have at most ${maxEntries} ${plural}.`);
}

/** @type {(verb: string, name: string) => boolean} */
export const isRequired = (verb, name) => name !== "offset" && !(verb === "search" && name === "path");

/** A case's entries are checked as they are added. @param {Action} action */
export function checkLimits(action) {
  if (action.submit_case) return;
  const [[verb, fields]] = Object.entries(action);
  for (const [name, value] of Object.entries(fields)) {
    const labelled = { [fieldLabels[name]]: String(value) };
    checkLengths(labelled);
    if (isRequired(verb, name)) checkFilled(labelled);
  }
}
