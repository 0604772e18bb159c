// The list of cases, and the intake of a new one.

import { get, post } from "./api.js";
import { badge, button, count, empty, field, fill, form, h, heading, problem, route, table, when } from "./dom.js";

const off = () => [
  heading("Cases"),
  empty(
    "Cases are off on this server",
    h(
      "p",
      {},
      "An agent under evaluation talks to this same port, so real evidence is out of reach until you name the folder that holds it:",
    ),
    h("pre", {}, "postmortem serve --evidence-root /srv/evidence"),
    h("p", {}, "With --auth, each tenant reaches only the folder of its own name below that."),
  ),
];

/** @type {Page} */
export async function casesPage(signal) {
  if (!/** @type {Health} */ (await get("healthz", signal)).cases_enabled) return off();
  /** @type {{cases: string[], details: Case[]}} */
  const { cases, details } = await get("cases", signal);
  const open = () => h("a", { class: "button primary", href: "#/cases/new" }, "Open a case");
  if (!cases.length) {
    return [
      heading("Cases"),
      empty("No cases yet", h("p", {}, "Name a disk, a collection or a few logs, and watch the analysis."), open()),
    ];
  }
  const rows = details.map((c) => [
    [h("a", { href: route("cases", c.case_id) }, c.client_name), h("small", "block", c.sources.map((source) => source.path).join(", "))],
    badge(c.phase),
    c.verdict && badge(c.verdict),
    c.verdict && c.findings_count,
    h("time", {}, when(c.created_at)),
  ]);
  const shown = details.length < cases.length ? `The newest ${details.length} of ` : "";
  return [
    heading("Cases", shown + count(cases.length, "case"), open()),
    table(["Client", "State", "Verdict", "#Findings", "Opened (UTC)"], rows),
  ];
}

/** Lists the evidence root, a folder at a time. @type {(add: (path: string) => void, signal: AbortSignal) => HTMLElement} */
function picker(add, signal) {
  const place = h("div", { class: "picker", role: "group", "aria-label": "Evidence on the server" });
  /** @type {(folder: string, focus?: boolean) => Promise<void>} */
  const list = async (folder, focus = true) => {
    /** @type {(name: string) => Child} */
    const entry = (name) =>
      h(
        "li",
        {},
        name.endsWith("/") ? button(name, () => list(folder + name), { class: "link" }) : h("span", {}, name),
        button("Add", () => add(folder + name), { class: "small", "aria-label": "Add " + name }),
      );
    const up = folder && button("Up", () => list(folder.replace(/[^/]*\/$/, "")), { class: "small" });
    const listing = await get("cases/evidence", signal, { path: folder }).then(
      ({ names }) => names.length ? h("ul", {}, names.map(entry)) : h("p", "soft", "This folder is empty."),
      problem,
    );
    fill(place, h("header", {}, h("code", {}, folder || "Evidence root"), up), listing);
    if (focus) place.querySelector("button")?.focus();
  };
  list("", false);
  return place;
}

/** @type {Page} */
export async function intakePage(signal) {
  /** @type {Health} */
  const health = await get("healthz", signal);
  if (!health.cases_enabled) return off();
  await get("v1/caller", signal); // so that a token is asked for before the form is filled in
  const paths = h("textarea", { name: "paths", rows: 3, required: true, class: "mono", spellcheck: "false" });
  /** @param {string} path */
  const add = (path) => paths.value = [...new Set([...paths.value.split("\n").filter(Boolean), path])].join("\n");
  /** @param {Record<string, string>} values */
  const send = async ({ paths, year, models, ...said }) => {
    /** @type {Case} */
    const opened = await post("case/new", { ...said, evidence_paths: paths.split("\n"), year: Number(year), rules_only: !models });
    location.assign(route("cases", opened.case_id, "activity"));
  };
  /** @type {(name: string, more?: object) => HTMLElement} */
  const input = (name, more) => h("input", { name, maxlength: 200, ...more });
  const story = h(
    "div",
    "stack",
    field("Client", input("client_name", { required: true, "data-focus": true })),
    h("div", "pair", field("Industry", input("industry")), field("Suspected date", input("suspected_breach_date"))),
    field(
      "What is known",
      h("textarea", { name: "context", rows: 7, maxlength: 20000 }),
      "In plain words. It goes in the case's notes, and models are told it.",
    ),
    h(
      "div",
      "pair",
      field("Time zone", input("zone", { placeholder: "The evidence's own" }), "Such as Europe/Berlin"),
      field(
        "Year",
        input("year", { type: "number", min: 1970, max: 9999, placeholder: "By each file's time" }),
        "Of logs whose lines have none",
      ),
    ),
  );
  const evidence = h(
    "div",
    "stack",
    field("Evidence", paths, "One path a line, below the evidence root. It is only read."),
    picker(add, signal),
  );
  const models = health.models_enabled &&
    h(
      "label",
      "check",
      h("input", { type: "checkbox", name: "models", checked: true }),
      "Let models follow the leads. This sends evidence to their provider.",
    );
  return [
    heading("Open a case", "The analysis starts at once."),
    form("card stack", send, h("div", "halves", story, evidence), models, h("div", {}, h("button", "primary", "Start the analysis"))),
  ];
}
