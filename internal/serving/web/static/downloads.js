// The files of a case.

import { download, path } from "./api.js";
import { form, h, table } from "./dom.js";

/** @type {Record<string, string>} */
const fileNotes = {
  "report.html": "The whole report in one file, with its charts and recommendations",
  "findings.json": "The result, of which every report is a rendering",
  "vault.zip": "Notes for Obsidian",
  "timeline.csv": "The records around the findings, for a spreadsheet or Timesketch",
  "timeline.jsonl": "The same, with every field",
  "iocs.csv": "The indicators",
  "stix.json": "The same as a STIX 2.1 bundle",
  "navigator.json": "An ATT&CK Navigator layer",
  "manifest.json": "The hash of every file that was read",
  "audit.zip": "The hash-chained log of every call",
};

/** @param {Case} c */
export function downloads(c) {
  /** @param {string} name */
  const fetcher = (name) =>
    form("", () => download(path("case", c.case_id, "files", name), `${c.case_id}-${name}`), h("button", "link mono", name));
  return table(["File", "Holds"], c.files.map((name) => [fetcher(name), fileNotes[name]]));
}
