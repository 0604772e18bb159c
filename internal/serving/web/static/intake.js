// The form that opens a case.

import { get, isRefusal, post } from "./api.js";
import { modelsField, settingsFields, settingsOf } from "./case_settings.js";
import { casesOff } from "./cases.js";
import { button, field, fill, form, h, heading, problem, route } from "./dom.js";

/** @type {CaseSettings} */
const defaults = { context: "", zone: "", year: 0, rules_only: false };

/** Not randomUUID, which a page that is served over plain HTTP lacks. */
const newRequestID = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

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
  if (!health.cases_enabled) return casesOff();
  await get("v1/caller", signal); // so that a token is asked for before the form is filled in
  const paths = h("textarea", {
    name: "paths",
    "data-field": "evidence_paths",
    rows: 3,
    required: true,
    class: "mono",
    spellcheck: "false",
  });
  /** @param {string} path */
  const add = (path) => paths.value = [...new Set([...paths.value.split("\n").filter(Boolean), path])].join("\n");

  // Every try has the same id, so the form opens one case however often it is sent.
  let request_id = newRequestID();
  /** @param {Record<string, string>} values */
  const send = async (values) => {
    const { client_name, industry, suspected_breach_date } = values;
    const evidence_paths = values.paths.split("\n");
    try {
      /** @type {Case} */
      const opened = await post("case/new", {
        client_name,
        industry,
        suspected_breach_date,
        evidence_paths,
        ...settingsOf(values),
        request_id,
      });
      location.assign(route("cases", opened.case_id, "activity"));
    } catch (error) {
      if (!isRefusal(error, 409)) throw error;
      request_id = newRequestID();
      throw new Error(
        "Your earlier try did open a case, with the values that it had then. It is under Cases. Start again to open a second one.",
      );
    }
  };
  /** @type {(name: string, more?: object) => HTMLElement} */
  const input = (name, more) => h("input", { name, maxlength: 200, ...more });
  const story = h(
    "div",
    "stack",
    field("Client", input("client_name", { required: true, "data-focus": true })),
    h("div", "pair", field("Industry", input("industry")), field("Suspected date", input("suspected_breach_date"))),
    settingsFields(defaults),
  );
  const evidence = h(
    "div",
    "stack",
    field("Evidence", paths, "One path a line, below the evidence root. It is only read."),
    picker(add, signal),
  );
  return [
    heading("Open a case", "The analysis starts at once."),
    form(
      "card stack",
      send,
      h("div", "halves", story, evidence),
      health.models_enabled && modelsField(defaults),
      h("div", {}, h("button", "primary", "Start the analysis")),
    ),
  ];
}
