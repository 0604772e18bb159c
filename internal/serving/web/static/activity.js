// What each agent does, in a lane of its own, as it happens.

import { get, isRefusal, path } from "./api.js";
import { isActive } from "./case_session.js";
import { badge, count, empty, fill, h, loading, route, words } from "./dom.js";

const keptInLane = 300;

/** @param {string} agent */
function newLane(agent) {
  const [status, list] = [h("small"), h("ol", { tabindex: 0, "aria-label": `What ${agent} did` })];
  const tally = { calls: 0, confirmed: 0, dropped: 0, working: false };
  const element = h("section", { class: "card lane", "data-agent": agent }, h("header", {}, h("h2", {}, words(agent)), status), list);
  const sum = () =>
    fill(
      status,
      tally.working && badge("working", "running"),
      ` ${count(tally.calls, "call")}, ${count(tally.confirmed, "finding")}${tally.dropped ? `, ${tally.dropped} dropped` : ""}`,
    );
  return { element, list, tally, sum };
}

/** @type {(event: CaseEvent) => Child} */
function describe({ kind, tool, text, detail, outcome }) {
  switch (kind) {
    case "call":
      return [
        h("div", "spread", h("code", {}, tool), h("span", "outcome")),
        h("p", {}, text),
        detail !== "{}" && h("code", "soft block clamp", detail),
      ];
    case "confirmed":
      return [
        h("div", "spread", badge(detail ? "trimmed" : "finding"), badge(outcome)),
        h("p", "strong", text),
        h("small", {}, detail),
      ];
    case "started":
      return h("small", {}, text);
    case "finished":
      return detail ? [badge("stopped", "failed"), h("p", {}, words(detail))] : h("small", {}, "Finished");
  }
  return [badge(kind), h("p", "strong", text), h("small", {}, detail)];
}

/** The lanes of one analysis. @param {string} id @param {number} attempt */
function newBoard(id, attempt) {
  const element = h("div", {}, loading());
  const board = h("div", "lanes");
  /** @type {Map<string, ReturnType<typeof newLane>>} */
  const lanes = new Map();
  /** @type {Map<string, HTMLElement>} */
  const unanswered = new Map();
  let cursor = 0, isWhole = false;

  /** @param {CaseEvent} event */
  const add = (event) => {
    const lane = lanes.get(event.agent) ?? newLane(event.agent);
    if (!lanes.has(event.agent)) board.append(lane.element);
    lanes.set(event.agent, lane);
    const call = unanswered.get(event.call_id);
    if (event.kind === "result") {
      unanswered.delete(event.call_id);
      call?.setAttribute("data-outcome", event.outcome);
      call?.querySelector(".outcome")?.append(
        badge({ blocked: "refused", found: "answered" }[event.outcome] ?? event.outcome, event.outcome),
      );
      if (event.detail) call?.append(h("p", "reason", event.detail.replace("context canceled", "It was stopped.")));
      return;
    }
    const item = h("li", { "data-kind": event.kind }, describe(event));
    if (event.kind === "call") unanswered.set(event.call_id, item);
    lane.tally.calls += Number(event.kind === "call");
    lane.tally.confirmed += Number(event.kind === "confirmed");
    lane.tally.dropped += Number(event.kind === "dropped");
    lane.tally.working = event.kind === "started" || lane.tally.working && event.kind !== "finished";
    // The rules give their findings at once, the gravest first. An agent's latest matter most.
    if (event.agent !== "rules" && lane.list.childElementCount === keptInLane) lane.list.firstChild?.remove();
    if (lane.list.childElementCount < keptInLane) lane.list.append(item);
  };

  /** @type {(ended: boolean, signal: AbortSignal) => Promise<void>} */
  const read = async (ended, signal) => {
    for (;;) {
      /** @type {{events: CaseEvent[], cursor: number}} */
      const page = await get(path("case", id, "events"), signal, { attempt: String(attempt), cursor: String(cursor) });
      if (page.cursor === cursor) break;
      const scrolledBack = [...lanes.values()].filter(({ list }) => list.scrollHeight - list.scrollTop - list.clientHeight > 40);
      page.events.forEach(add);
      if (!board.isConnected) fill(element, board);
      for (const [agent, lane] of lanes) {
        if (agent !== "rules" && !scrolledBack.includes(lane)) lane.list.scrollTop = lane.list.scrollHeight;
      }
      cursor = page.cursor;
    }
    for (const lane of lanes.values()) {
      lane.tally.working &&= !ended;
      lane.sum();
    }
    if (ended && !lanes.size) fill(element, empty("Nothing was done", h("p", {}, "The analysis stopped before its first step.")));
  };
  /** @type {(ended: boolean, signal: AbortSignal) => Promise<void>} */
  const update = async (ended, signal) => {
    if (isWhole) return;
    await read(ended, signal).catch((error) => {
      if (!isRefusal(error, 404)) throw error;
      fill(element, empty("No activity was kept", h("p", {}, `The case has no record of what analysis ${attempt} did.`)));
    });
    isWhole = ended;
  };
  return { attempt, element, update };
}

/** The analysis that is under way, or else the one that wrote the report. @param {Case} c */
const mainAttempt = (c) => isActive(c) ? c.attempts : c.report_attempt || c.attempts;

/** @type {(c: Case, attempt: number) => string} */
function nameOf(c, attempt) {
  if (attempt === c.report_attempt) return `Analysis ${attempt}, which wrote the report`;
  return attempt === c.attempts ? `Analysis ${attempt} (${c.phase})` : `Analysis ${attempt}`;
}

/** Shows the analysis that was asked for or, for 0, the main one. @param {CaseSession} session @param {number} asked */
export function activity(session, asked) {
  /** @param {Case} c */
  const shownIn = (c) => asked || mainAttempt(c);
  /** @type {ReturnType<typeof newBoard>} */
  let board;
  const lanes = session.region("", shownIn, (attempt) => (board = newBoard(session.id, attempt)).element);

  /** @param {Case} c */
  const choices = (c) => {
    const attempts = c.attempts > 1 ? new Set([c.report_attempt || c.attempts, c.attempts, shownIn(c)]) : [];
    return [...attempts].sort((a, b) => a - b).map((attempt) => ({ attempt, name: nameOf(c, attempt), isShown: attempt === shownIn(c) }));
  };
  const chooser = session.region(
    "analyses",
    choices,
    (all) =>
      all.map(({ attempt, name, isShown }) =>
        isShown ? h("b", {}, name) : h("a", { href: route("cases", session.id, "activity", attempt) }, name)
      ),
  );
  /** @param {AbortSignal} signal */
  const update = (signal) => board.update(board.attempt < session.current.attempts || !isActive(session.current), signal);
  return { element: [chooser, lanes], update };
}
