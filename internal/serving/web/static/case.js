// One case: its state, kept up to date, above one of its four views.

import { activity } from "./activity.js";
import { get, isRefusal, path, poll } from "./api.js";
import { caseControls, confirmDeletion } from "./case_controls.js";
import { CaseSession, isActive } from "./case_session.js";
import { caseState } from "./case_state.js";
import { dismissalList, dismissalTools, pendingNotice } from "./dismiss.js";
import { empty, fill, h, heading, later, problem, route, when, words } from "./dom.js";
import { downloads } from "./downloads.js";
import { report } from "./report.js";
import { timeline } from "./timeline.js";

/** @type {(session: CaseSession, tab: string, at: string, signal: AbortSignal, tools: ReportTools) => Child} */
function results(session, tab, at, signal, tools) {
  const firstSeen = session.current.report_attempt;
  /** @param {Case} c */
  const choose = (c) => ({ attempt: c.report_attempt, awaited: !c.verdict && isActive(c) });
  return session.region("", choose, ({ attempt, awaited }) => {
    if (!session.current.verdict) {
      return empty(
        "There is no report yet",
        h("p", {}, awaited ? "It appears here when the analysis ends." : "Run the case again to get one."),
      );
    }
    if (tab === "timeline") return timeline(session.current, at, signal);
    if (tab === "downloads") return downloads(session.current);
    if (attempt === firstSeen) return later(report(session.id, at, signal, tools));
    // The address may name a finding, and each report numbers them anew.
    history.replaceState(null, "", route("cases", session.id, "report"));
    return later(report(session.id, "", signal, tools));
  });
}

/** A case whose record the server cannot read can still be deleted. @type {(id: string, error: unknown) => Child} */
const unreadable = (id, error) => [heading(id), problem(error), confirmDeletion(id, 0, () => location.assign(route("cases")))];

/** @type {Page} */
export async function casePage(signal, id, tab, at) {
  try {
    /** @type {[Case, Health]} */
    const [c, server] = await Promise.all([get(path("case", id, "status"), signal), get("healthz", signal)]);
    return draw(new CaseSession(c, server), tab || (c.verdict && !isActive(c) ? "report" : "activity"), at, signal);
  } catch (error) {
    if (isRefusal(error, 400)) return unreadable(id, error);
    throw error;
  }
}

/** @type {(session: CaseSession, tab: string, at: string, signal: AbortSignal) => Child} */
function draw(session, tab, at, signal) {
  const c = session.current;
  const state = caseState(session, tab);
  const controls = caseControls(session, state.status);
  const live = tab === "activity" ? activity(session, Number(at)) : null;
  const trouble = h("div");
  const tabs = ["activity", "report", "timeline", "downloads"].map((name) =>
    h(
      "a",
      { href: route("cases", c.case_id, name), "aria-current": name === tab && "page", "data-focus": name === tab && !isActive(c) },
      words(name),
    )
  );
  const evidence = h("span", "block clamp", c.sources.map((source) => source.path).join(", "));
  const page = h(
    "div",
    "case",
    heading(c.client_name, [`${c.case_id} · opened ${when(c.created_at)} UTC`, evidence], controls.buttons),
    trouble,
    controls.messages,
    state.element,
    pendingNotice(session),
    controls.settings,
    dismissalList(session),
    h("nav", { class: "tabs", "aria-label": "Views of the case" }, tabs),
    live?.element ?? results(session, tab, at, signal, { ...dismissalTools(session), changeTimes: controls.showSetting }),
  );

  // A stopped case is followed too, since another tab may change it.
  const update = async () => {
    try {
      await session.poll(signal);
    } catch (error) {
      if (!isRefusal(error, 404)) throw error;
      fill(page, heading(c.client_name), empty("This case was deleted", h("a", { href: route("cases") }, "Go to the cases")));
      return "stop";
    }
    await live?.update(signal);
    fill(trouble);
  };
  const interval = () => isActive(session.current) ? 500 : 1000;
  poll(signal, { update, interval, failed: (error) => fill(trouble, problem(error)), atOnce: true });
  return page;
}
