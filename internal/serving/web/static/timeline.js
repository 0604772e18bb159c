// A case's timeline. The server filters and pages it, so its length costs the browser nothing.

import { get, path } from "./api.js";
import { button, empty, field, fill, form, h, loading, problem, route, table, when } from "./dom.js";

const pageSize = 200;

/** @param {string} word */
const shellWord = (word) => /^[\w/.+:@=,-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;

/** The command that gives every record, with times read as the report read them. @param {Case} c */
function wholeTimelineCommand({ sources, report_settings }) {
  const { zone, year } = report_settings ?? {};
  const paths = sources.map(({ path }) => path.startsWith("-") ? "./" + path : path);
  const flags = [zone ? ["--tz", zone] : [], year ? ["--year", String(year)] : []].flat();
  return ["postmortem timeline", ...[...paths, ...flags].map(shellWord), "--out ~/timeline.jsonl"].join(" ");
}

/** @type {(c: Case, truncated: boolean) => Child} */
const scopeNotice = (c, truncated) =>
  h(
    "p",
    { class: "notice", "data-tone": truncated && "partial" },
    truncated
      ? [h("b", {}, "This timeline was cut. "), "Too much happened around the findings, so it has only the records nearest to them. "]
      : "This timeline has only the records around the findings. ",
    "To get every record, run this in the evidence root on the server: ",
    h("code", {}, wholeTimelineCommand(c)),
  );

/** The server's filter searches this same text: see shownText in timeline.go. @type {(r: TimelineRecord, around: string) => Child[]} */
const row = (r, around) => [
  h(around && when(r.datetime) === when(around) ? "mark" : "time", "mono", when(r.datetime)),
  r.evidence_host && r.evidence_host !== r.host ? [r.evidence_host, " ", h("small", "block", `logged as ${r.host}`)] : r.host,
  [r.parser, " ", h("small", "block", r.parser === "filestat" ? r.timestamp_desc : `${r.path}, byte ${r.offset}`)],
  h("code", {}, r.message),
];

/** The filter and the page that the address holds, so that they outlast Back and a reload. */
function readAddress() {
  const query = new URLSearchParams(location.hash.split("?").slice(1).join("?"));
  const filter = Object.fromEntries(["text", "start_time", "end_time"].map((name) => [name, query.get(name) ?? ""]));
  return { filter, offset: Number.parseInt(query.get("offset") ?? "") || 0 };
}

/** @type {(id: string, filter: Record<string, string>, offset: number) => void} */
function writeAddress(id, filter, offset) {
  const given = Object.entries({ ...filter, offset: offset > 0 ? String(offset) : "" }).filter(([, value]) => value);
  const query = given.length > 0 ? "?" + new URLSearchParams(given) : "";
  history.replaceState(null, "", route("cases", id, "timeline") + query);
}

/** @type {(session: CaseSession, at: string, signal: AbortSignal) => Child} */
export function timeline(session, at, signal) {
  const address = readAddress();
  const [scope, rows, place] = [h("div"), h("div", "timeline", loading()), h("span", { class: "soft", role: "status" })];
  // The filter of the rows that are shown, and the time that they are around.
  let shown = address.filter, centre = at;
  let offset = address.offset, total = 0, latest = 0;

  /** @type {(filter: Record<string, string>, from: number, around?: string) => Promise<void>} */
  const load = async (filter, from, around = "") => {
    const asked = ++latest;
    /** @type {TimelinePage} */
    const page = await get(path("case", session.id, "timeline"), signal, { ...filter, offset: String(Math.max(0, from)), around });
    if (asked !== latest || signal.aborted) return;
    // An old address, or a new report, may leave the offset past the end.
    if (page.records.length === 0 && page.offset > 0) return load(filter, 0);
    ({ offset, total } = page);
    shown = filter;
    centre = around;
    if (!around) writeAddress(session.id, filter, offset);
    const end = offset + page.records.length;
    [earlier.ariaDisabled, onwards.ariaDisabled] = [String(offset === 0), String(end === total)];
    fill(scope, scopeNotice(session.current, page.truncated));
    fill(place, total > 0 && `${(offset + 1).toLocaleString("en")} to ${end.toLocaleString("en")} of ${total.toLocaleString("en")}`);
    const none = Object.values(filter).some(Boolean) ? "No record matches" : "The timeline is empty";
    fill(
      rows,
      total
        ? table(["Time (UTC)", "Host", "Source", "Record"], page.records.map((r) => row(r, around)))
        : empty(none, h("p", {}, "Only the records around the findings are here. The evidence may have others.")),
    );
  };
  /** @type {(from: number, around?: string) => unknown} */
  const go = (from, around) => load(shown, from, around).catch((error) => fill(rows, problem(error)));
  const earlier = button("Earlier", () => offset > 0 && go(offset - pageSize));
  const onwards = button("Later", () => offset + pageSize < total && go(offset + pageSize));
  session.watch((c) => c.report_attempt, () => go(centre ? 0 : offset, centre));

  /** A text field, since one for dates takes no pasted time. @param {string} name */
  const timeInput = (name) =>
    h("input", { name, value: shown[name], class: "time", placeholder: "YYYY-MM-DD hh:mm:ss", autocomplete: "off" });
  const filters = form(
    "row",
    (filter) => load(filter, 0),
    field("Shows the text", h("input", { name: "text", value: shown.text, type: "search", placeholder: "An address, path, host or time" })),
    field("From (UTC)", timeInput("start_time")),
    field("To (UTC)", timeInput("end_time")),
    h("button", {}, "Show"),
  );
  return [scope, h("div", "toolbar", filters, h("div", "tools", place, earlier, onwards)), rows];
}
