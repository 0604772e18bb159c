// Names for the facts and footholds of an answer key, whose ids were made for programs.

import { words } from "./dom.js";
import { plain } from "./steps.js";

/** These say no more than each task's brief does. @type {Record<string, Record<string, string>>} */
const classicNodes = {
  noisy_entry: { A: "The intruder's address", B: "The time of the login" },
  stealthy_persistence: { A: "The scheduled program", B: "The address that it calls", C: "Its encoded command" },
  timestomp_proxy: { A: "The replaced program", B: "The address in it", C: "The proof of its forged date" },
};

/** What a fact is, by the end of its id. */
const kinds = new Map(Object.entries({
  "host": "Compromised host",
  "account": "Account used or made",
  "source": "Intruder's address",
  "time": "Time of entry",
  "file": "Planted or changed file",
  "taken": "File taken",
  "remote": "Server contacted",
  "foothold": "Way back in",
  "secret.foothold": "Stolen secret",
}));

const lookAlikeKinds = new Map(Object.entries({ network_ip: "address", path_to_file: "file" }));

/** A clean world's facts. */
const explanations = new Map(Object.entries({
  administrator: "Who made the change",
  time: "When the change was made",
  file: "The file in the alert",
  record: "The record that allowed the change",
}));

/** The techniques whose names mean little without docs/techniques.md. */
const techniques = new Map(Object.entries({
  outside_login: "login from nobody's address",
  edited_login: "login with its logs edited",
  retired_key: "login with a retired key",
  unlisted_key: "login with an unlisted key",
  robot_key: "misuse of the robot's key",
  false_deploy: "deploy that was never built",
  dormant_key: "old key, never used",
  borrowed_lease: "login over a colleague's VPN",
  login_on_leave: "login while its owner was on leave",
  second_place: "login while its owner was elsewhere",
  database_program: "program run by the database",
  poisoned_job: "CI job run with a stolen token",
  forged_sudo: "commands logged as someone else's",
  old_edit: "edit older than the records",
  stretched_ticket: "ticket for another host or time",
  forged_ticket: "ticket raised by the intruder",
  stolen_token: "push with a stolen token",
  robot_token: "push with the robot's token",
  poisoned_share: "poisoned build on the shared mount",
  vendor_script: "vendor's script that leaks a secret",
  unsigned_job: "job that runs an unsigned download",
  leaking_job: "job that leaks a secret",
  forwarded_agent: "hijacked SSH agent",
  terminal_socket: "hijacked tmux session",
  support_key: "key added for the robot",
  ssh_authority: "SSH certificate authority",
  ssh_key: "SSH key backdoor",
  at_job: "job queued with at",
  secret_read: "reading of credentials",
}));

/** @param {string} name */
const techniqueInWords = (name) => techniques.get(name) ?? words(name).replace(/^[A-Z](?![A-Z])/, (first) => first.toLowerCase());

/** @param {string} id */
const stemOf = (id) => id.replace(/\d+$/, "");

/** "cron_job.file2" is "Planted or changed file 2 (cron job)". A fact with none like it needs no number. @type {(id: string, ids: string[]) => string} */
function spellID(id, ids) {
  const [subject, ...rest] = stemOf(id).split(".");
  const [kind, written] = [rest.join("."), id.slice(stemOf(id).length)];
  const isLookAlike = /^(HONEY_|harmless|look_alike)$/.test(subject);
  if (isLookAlike) return ["Look-alike", lookAlikeKinds.get(kind) ?? kind.replaceAll("_", " "), written].filter(Boolean).join(" ");
  if (!kind) return `${words(subject)} ${written}`.trim();
  const alike = ids.filter((other) => stemOf(other) === stemOf(id)).sort((a, b) => a.localeCompare(b, "en", { numeric: true }));
  const number = alike.length > 1 ? ` ${alike.indexOf(id) + 1}` : "";
  if (subject === "explanation") return (explanations.get(kind) ?? words(kind)) + number;
  return `${kinds.get(kind) ?? words(kind)}${number} (${techniqueInWords(subject)})`;
}

/** @type {(task?: string, truth?: Truth | null, report?: Grade) => (id: string) => string} */
export function nodeNamer(task, truth, report) {
  const known = new Map(Object.entries(classicNodes[(task ?? truth?.scenario_name ?? "").split("@")[0]] ?? {}));
  const ids = Object.keys(truth?.nodes ?? report?.breakdown ?? {});
  return (id) => {
    const isBareLetter = /^[A-Z]$/.test(id);
    if (!isBareLetter) return spellID(id, ids);
    const place = `Fact ${id.charCodeAt(0) - "A".charCodeAt(0) + 1}`;
    const type = truth?.nodes[id]?.type;
    return known.get(id) ?? (type ? `${place}: ${plain(type)}` : place);
  };
}

/** @type {(id: string, report: Grade) => string} */
export const footholdName = (id, { footholds = [] }) => spellID(id, footholds.map((foothold) => foothold.id));
