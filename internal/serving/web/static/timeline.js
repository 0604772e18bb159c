// A case's timeline. The server filters and pages it, so its length costs the browser nothing.

import { get, path } from "./api.js";
import { button, empty, field, fill, form, h, loading, problem, table, when } from "./dom.js";

const pageSize = 200;

/** @type {(id: string, at: string, signal: AbortSignal) => Child} */
export function timeline(id, at, signal) {
  const [rows, place] = [h("div", "timeline", loading()), h("span", { class: "soft", role: "status" })];
  let query = "", offset = 0, total = 0, latest = 0;

  /** @type {(from: number, around?: string) => Promise<void>} */
  const load = async (from, around = "") => {
    const asked = ++latest;
    /** @type {{records: TimelineRecord[], offset: number, total: number}} */
    const page = await get(path("case", id, "timeline"), signal, { query, offset: String(Math.max(0, from)), around });
    if (asked !== latest) return;
    ({ offset, total } = page);
    const end = offset + page.records.length;
    [earlier.ariaDisabled, onwards.ariaDisabled] = [String(offset === 0), String(end === total)];
    fill(place, total > 0 && `${(offset + 1).toLocaleString("en")} to ${end.toLocaleString("en")} of ${total.toLocaleString("en")}`);
    /** @param {TimelineRecord} r */
    const row = (r) => [
      h(around && when(r.datetime) === when(around) ? "mark" : "time", "mono", when(r.datetime)),
      [r.parser, h("small", "block", r.parser === "filestat" ? r.timestamp_desc : `${r.path} @${r.offset}`)],
      h("code", {}, r.message),
    ];
    const none = query ? "No record holds that text" : "The timeline is empty";
    fill(
      rows,
      total
        ? table(["Time (UTC)", "Source", "Record"], page.records.map(row))
        : empty(none, h("p", {}, "It holds the records around the findings.")),
    );
  };
  /** @type {(from: number, around?: string) => unknown} */
  const go = (from, around) => load(from, around).catch((error) => fill(rows, problem(error)));
  const earlier = button("Earlier", () => offset > 0 && go(offset - pageSize));
  const onwards = button("Later", () => offset + pageSize < total && go(offset + pageSize));
  go(0, at);

  /** @param {Record<string, string>} values */
  const search = (values) => {
    query = values.query;
    return load(0, values.around && new Date(values.around + "Z").toISOString());
  };
  const filters = form(
    "row",
    search,
    field("Holds the text", h("input", { name: "query", type: "search", placeholder: "An address, account or path" })),
    field("From (UTC)", h("input", { name: "around", type: "datetime-local", step: 1, value: at.slice(0, 19) })),
    h("button", {}, "Show"),
  );
  const scope = h(
    "p",
    "notice",
    "These are the records around the findings, and not all that there are. For all, run ",
    h("code", {}, "postmortem timeline"),
    " on the evidence.",
  );
  return [scope, h("div", "toolbar", filters, h("div", "tools", place, earlier, onwards)), rows];
}
