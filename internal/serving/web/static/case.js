// One case: its state, kept up to date, above one of its four views.

import { activity } from "./activity.js";
import { download, get, path, pause, post } from "./api.js";
import { badge, empty, fill, form, h, heading, later, problem, route, table, when, words } from "./dom.js";
import { report } from "./report.js";
import { timeline } from "./timeline.js";

/** @param {Case} c */
const isActive = (c) => c.phase === "queued" || c.phase === "running";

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
function downloads(c) {
  /** @param {string} name */
  const fetcher = (name) =>
    form("", () => download(path("case", c.case_id, "files", name), `${c.case_id}-${name}`), h("button", "link mono", name));
  return table(["File", "Holds"], c.files.map((name) => [fetcher(name), fileNotes[name]]));
}

/** @type {Page} */
export async function casePage(signal, id, tab, at) {
  /** @type {Case} */
  let c = await get(path("case", id, "status"), signal);
  tab ||= c.verdict && !isActive(c) ? "report" : "activity";
  const title = heading(
    c.client_name,
    `${c.case_id} · opened ${when(c.created_at)} UTC · ${c.sources.map((source) => source.path).join(", ")}`,
  );
  const tools = /** @type {Element} */ (title.lastChild);
  const [state, trouble, view] = [h("div", { class: "state", role: "status" }), h("div"), h("div")];
  let live = activity(id), drawn = "";

  /** @param {string} verb */
  const order = async (verb) => {
    c = await post(path("case", id, verb));
    if (tab !== "activity" && verb === "rerun") location.assign(route("cases", id, "activity"));
    refresh();
  };
  const drawView = () => {
    if (tab === "activity") return (live = activity(id)).element;
    if (!c.verdict) {
      return empty(
        "There is no report yet",
        h("p", {}, isActive(c) ? "It appears here when the analysis ends." : "Run the case again to get one."),
      );
    }
    if (tab === "timeline") return timeline(id, at, signal);
    return tab === "downloads" ? downloads(c) : later(report(id, at, signal));
  };
  const refresh = () => {
    const doing = c.phase === "queued"
      ? "Waiting for its turn"
      : c.doing || (c.iteration ? `The models are in iteration ${c.iteration}` : "");
    const stale = c.verdict && c.report_attempt < c.attempts && h("b", {}, "The report is from an earlier analysis.");
    const ready = c.verdict && !isActive(c);
    fill(state, badge(c.phase), ready && badge(c.verdict), h("span", "soft", isActive(c) ? words(doing) : c.problem), stale);
    if (tools.getAttribute("data-phase") !== String(isActive(c))) {
      tools.setAttribute("data-phase", String(isActive(c)));
      const hadFocus = tools.contains(document.activeElement);
      const action = h("button", {}, isActive(c) ? "Cancel" : "Run again");
      const read = ready && tab === "activity" &&
        h("a", { class: "button primary", href: route("cases", id, "report") }, "Read the report");
      fill(tools, form("", () => order(isActive(c) ? "cancel" : "rerun"), action), read);
      if (hadFocus) action.focus();
    }
    const wanted = `${c.attempts} ${tab === "activity" || isActive(c)}`;
    if (drawn !== wanted) fill(view, drawView());
    drawn = wanted;
  };
  const follow = async () => {
    for (let settled = false; !signal.aborted; await pause(500)) {
      if (settled && !isActive(c)) continue;
      try {
        c = await get(path("case", id, "status"), signal);
        refresh();
        const ended = !isActive(c);
        if (tab === "activity") await live.update(ended, signal);
        settled = ended;
        fill(trouble);
      } catch (error) {
        if (!trouble.firstChild) fill(trouble, problem(error));
      }
    }
  };
  refresh();
  follow();
  const tabs = ["activity", "report", "timeline", "downloads"].map((name) =>
    h(
      "a",
      { href: route("cases", id, name), "aria-current": name === tab && "page", "data-focus": name === tab && !isActive(c) },
      words(name),
    )
  );
  return [title, state, trouble, h("nav", { class: "tabs", "aria-label": "Views of the case" }, tabs), view];
}
