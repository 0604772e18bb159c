// Names for the nodes and footholds of an answer key, whose ids were made for programs.

import { words } from "./dom.js";
import { plain } from "./steps.js";

/** These say no more than each task's brief does. @type {Record<string, Record<string, string>>} */
const classicNodes = {
  noisy_entry: { A: "The intruder's address", B: "The time of the login" },
  stealthy_persistence: { A: "The scheduled program", B: "The address that it calls", C: "Its encoded command" },
  timestomp_proxy: { A: "The replaced program", B: "The address in it", C: "The proof of its forged date" },
};

/** @type {Record<string, string>} */
const parts = {
  source: "source address",
  remote: "host contacted",
  taken: "file taken",
  network_ip: "address",
  path_to_file: "file",
  secret: "stolen secret",
};

/** "cron_job.file2" is "Cron job: file 2". @param {string} id */
function spellID(id) {
  const [, stem, number] = /^(.*?)(\d*)$/s.exec(id) ?? [];
  const [subject, ...rest] = stem.split(".");
  const detail = rest.map((part) => Object.hasOwn(parts, part) ? parts[part] : part.replaceAll("_", " ")).join(", ");
  const name = /^(HONEY_|harmless|look_alike)$/.test(subject) ? "Look-alike" : words(subject);
  return [detail ? name + ":" : name, detail, number].filter(Boolean).join(" ");
}

/** @type {(task?: string, truth?: Truth | null) => (id: string) => string} */
export function nodeNamer(task, truth) {
  const known = new Map(Object.entries(classicNodes[(task ?? truth?.scenario_name ?? "").split("@")[0]] ?? {}));
  return (id) => {
    const isBareLetter = /^[A-Z]$/.test(id);
    if (!isBareLetter) return spellID(id);
    const place = `Fact ${id.charCodeAt(0) - "A".charCodeAt(0) + 1}`;
    const type = truth?.nodes[id]?.type;
    return known.get(id) ?? (type ? `${place}: ${plain(type)}` : place);
  };
}

export const footholdName = spellID;
