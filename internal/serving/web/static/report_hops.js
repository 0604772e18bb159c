// Draws the intruder's moves: the hosts in a column, which fits a phone, and arrows in lanes beside it.

import { badge, count, h, when } from "./dom.js";
import { note } from "./report_parts.js";

const mostHosts = 30, mostLanes = 8, mostArrivals = 4;

// A host spans three rows of the grid. Arrows arrive at the line below the first, and leave at the line below the second.
const rowsPerHost = 3;
/** @param {number} place */
const topLine = (place) => 1 + place * rowsPerHost;
/** @param {number} place */
const arrivalLine = (place) => topLine(place) + 1;
/** @param {number} place */
const departureLine = (place) => topLine(place) + 2;

/**
 * Gives each source the lane nearest to the hosts that is free over all of its arrows, so that they branch from one trunk.
 * @type {(arrows: HopArrow[]) => Map<string, number>}
 */
function assignLanes(arrows) {
  /** @type {{ lane: number, top: number, bottom: number }[]} */
  const trunks = [];
  const lanes = new Map();
  for (const [source, own] of Map.groupBy(arrows, (arrow) => arrow.from)) {
    const lines = own.flatMap((arrow) => [arrow.start, arrow.end]);
    const [top, bottom] = [Math.min(...lines), Math.max(...lines)];
    const taken = new Set(trunks.filter((trunk) => trunk.top <= bottom && top <= trunk.bottom).map((trunk) => trunk.lane));
    let lane = 1;
    while (taken.has(lane)) lane++;
    trunks.push({ lane, top, bottom });
    lanes.set(source, lane);
  }
  return lanes;
}

/** The way in from outside the case is drawn as a move too. @type {(hosts: CaseHost[], hops: Hop[]) => Move[]} */
function waysIn(hosts, hops) {
  const names = new Set(hosts.map((host) => host.name));
  const involved = new Set(hops.flatMap((hop) => [hop.from, hop.to]));
  return hosts.flatMap(({ name, taken_from, taken_at }) =>
    involved.has(name) && taken_from && !names.has(taken_from) ? [{ from: taken_from, to: name, time: taken_at ?? null }] : []
  );
}

/** @type {(name: string, host: CaseHost | undefined, arrivals: Move[], place: number) => HTMLElement} */
function box(name, host, arrivals, place) {
  /** @param {Move} move */
  const arrival = (move) =>
    h("small", "block", `From ${move.from}`, move.account && ` as ${move.account}`, ", ", h("time", {}, when(move.time)));
  return h(
    "div",
    { class: host ? "hop-host" : "hop-host outside", "data-tone": host?.verdict ?? "", "--top": topLine(place) },
    h("div", "spread", h("b", {}, name), host ? badge(host.verdict) : h("small", {}, "Not a host of the case")),
    arrivals.slice(0, mostArrivals).map(arrival),
    arrivals.length > mostArrivals && h("small", "block", `and ${arrivals.length - mostArrivals} more`),
  );
}

/** @type {(arrow: HopArrow, lane: number) => HTMLElement} */
const line = ({ from, to, start, end, unproven }, lane) =>
  h("div", {
    class: `hop-arrow ${end > start ? "down" : "up"}${unproven ? " unproven" : ""}`,
    title: `${from} to ${to}`,
    "--top": Math.min(start, end),
    "--bottom": Math.max(start, end),
    "--lane": lane,
  });

/** @type {(hosts: CaseHost[], hops: Hop[]) => Child} */
export function hopMap(hosts, hops) {
  /** @type {Move[]} */
  const moves = [...waysIn(hosts, hops), ...hops];
  const names = [...new Set(moves.flatMap((move) => [move.from, move.to]))];
  const arrows = moves.map(({ from, to, unproven }) => ({
    from,
    to,
    unproven,
    start: departureLine(names.indexOf(from)),
    end: arrivalLine(names.indexOf(to)),
  }));
  const lanes = assignLanes(arrows);
  const width = Math.max(...lanes.values());
  if (names.length > mostHosts || width > mostLanes) {
    return note(`The ${count(hops.length, "move")} are too many to draw legibly. The table has all of them.`);
  }
  /** @param {string} name */
  const hostNamed = (name) => hosts.find((host) => host.name === name);
  return h(
    "div",
    { class: "hops", role: "img", "aria-label": "The intruder's moves between hosts, as in the table below", "--lanes": width },
    names.map((name, place) => box(name, hostNamed(name), moves.filter((move) => move.to === name), place)),
    arrows.map((arrow) => line(arrow, lanes.get(arrow.from) ?? 1)),
  );
}
