// A site's hosts: which one a path or a name means, and which ones a player has been shown.

import { provenanceAt } from "./sources.js";

/** The site's host that a path lies on, if any. @param {string} path */
export const hostOf = (path) => /^\/hosts\/([^/]+)/.exec(path)?.[1] ?? "";

/** @param {string} path */
export const isHostsOwnPath = (path) => path.startsWith("/") && !/^\/(hosts|site|\.case)(\/|$)/.test(path);

const wholeSite = ["site", "all", "everywhere", "*"];

/** The host that the grader takes a remedy to be for, or nothing for the whole site. @param {Remedy} remedy */
export function hostMeantBy({ host, target }) {
  if (target.startsWith("/") && !isHostsOwnPath(target)) return hostOf(target).replace("*", "");
  const [name] = host.toLowerCase().replace(/^\/*(hosts\/)?/, "").split(/[./]/);
  return wholeSite.includes(name) ? "" : name;
}

/** The one host whose files a step's command read, if that can be told. @type {(steps: Step[], number: number) => string} */
export function hostReadBy(steps, number) {
  const hosts = new Set(provenanceAt(steps, number)?.places.map(hostOf));
  const [host = ""] = hosts;
  return hosts.size === 1 && /^[\w-]+$/.test(host) ? host : "";
}

const inAPath = /\/hosts\/([a-z][\w-]*)(?![\w*?[{-])/g;
/** A row of /site/hosts.txt. */
const inTheTable = /^([a-z][\w-]*) {2,}\d+(?:\.\d+){3} {2,}\S/gm;
const inAListing = /(?:^|\s)([a-z]+-\d+)(?=\/?(?:\s|$))/g;

/** @type {(steps: Step[], number: number) => boolean} */
function listsTheHosts(steps, number) {
  const command = provenanceAt(steps, number);
  return command ? command.listsFiles && command.places.includes("/hosts") : /^\/?hosts\/?$/.test(steps[number].action?.read?.path ?? "");
}

/** Leaves out the lines that repeat what the player typed, which may be wrong. @param {Step} step */
function evidenceIn({ action, result }) {
  if (result.error || action?.tag) return "";
  const lines = result.observation.current_view.split("\n").slice(action?.search ? 1 : 0);
  return lines.filter((line) => !line.includes("No such file")).join("\n");
}

/** @param {Step[]} steps */
export function hostsShown(steps) {
  const names = steps.flatMap((step, number) => {
    const patterns = [inAPath, inTheTable, ...listsTheHosts(steps, number) ? [inAListing] : []];
    return patterns.flatMap((pattern) => [...evidenceIn(step).matchAll(pattern)].map(([, name]) => name));
  });
  return [...new Set(names)].sort();
}
