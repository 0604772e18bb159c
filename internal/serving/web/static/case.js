// One case: its state, kept up to date, above one of its four views.

import { activity } from "./activity.js";
import { get, isRefusal, path, poll } from "./api.js";
import { caseControls, confirmDeletion } from "./case_controls.js";
import { CaseSession, isActive } from "./case_session.js";
import { caseState, unlessAbove } from "./case_state.js";
import { dismissalList, dismissalTools, pendingNotice } from "./dismiss.js";
import { empty, fill, h, heading, loading, problem, route, when, words } from "./dom.js";
import { downloads } from "./downloads.js";
import { report } from "./report.js";
import { keepingPlace } from "./report_place.js";
import { timeline } from "./timeline.js";

/** Shows the latest report, and puts each new one in its place. @type {(session: CaseSession, at: string, signal: AbortSignal, settings: SettingsPanel) => Child} */
function latestReport(session, at, signal, settings) {
  const place = h("div", { class: "region", tabindex: -1 }, loading());
  let shown = new AbortController(), loads = 0;
  session.watch((c) => c.report_attempt, async () => {
    const load = ++loads, isFirst = load === 1, life = new AbortController();
    /** @type {ReportTools} */
    const tools = { ...dismissalTools(session, life.signal), changeTimes: settings.show, unlessAbove: unlessAbove(session, life.signal) };
    const content = await report(session.id, isFirst ? at : "", signal, tools).catch(problem);
    if (load !== loads || signal.aborted) return life.abort();
    shown.abort();
    shown = life;
    if (isFirst) return fill(place, content);
    // The address may name a finding, and each report numbers them anew.
    history.replaceState(null, "", route("cases", session.id, "report"));
    keepingPlace(place, () => fill(place, content));
  });
  return place;
}

/** A case never loses its report, so a view of one is drawn only once. @type {(session: CaseSession, tab: string, at: string, signal: AbortSignal, settings: SettingsPanel) => Child} */
function results(session, tab, at, signal, settings) {
  /** @param {Case} c */
  const choose = (c) => ({ hasReport: c.verdict !== "", awaited: !c.verdict && isActive(c) });
  return session.region("", choose, ({ hasReport, awaited }) => {
    if (!hasReport) {
      return empty(
        "There is no report yet",
        h("p", {}, awaited ? "It appears here when the analysis ends." : "Run the case again to get one."),
      );
    }
    if (tab === "timeline") return timeline(session, at, signal);
    if (tab === "downloads") return downloads(session.current);
    return latestReport(session, at, signal, settings);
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
    pendingNotice(session, controls.settings.editsNote),
    controls.settings.element,
    dismissalList(session),
    h("nav", { class: "tabs", "aria-label": "Views of the case" }, tabs),
    live?.element ?? results(session, tab, at, signal, controls.settings),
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
