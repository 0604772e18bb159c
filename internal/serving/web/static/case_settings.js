// What an analysis is told beside its evidence: the fields for it, and the form that changes them for a rerun.

import { isActive } from "./case_session.js";
import { field, fill, form, h } from "./dom.js";

/** @param {CaseSettings} settings */
export const describeTimes = ({ zone, year }) => `Time zone: ${zone || "the evidence's own"} · Year: ${year || "by each file's time"}`;

/** @param {CaseSettings} settings */
export function settingsFields({ context, zone, year }) {
  const known = h("textarea", { name: "context", rows: 7, maxlength: 20000 });
  known.value = context;
  return [
    field("What is known", known, "In plain words. The report shows it, and models are told it."),
    h(
      "div",
      "pair",
      field(
        "Time zone",
        h("input", { name: "zone", value: zone, maxlength: 200, placeholder: "Automatic" }),
        "Such as Europe/Berlin",
      ),
      field(
        "Year",
        h("input", { name: "year", value: year || null, type: "number", min: 1970, max: 9999, placeholder: "Automatic" }),
        "Of logs whose lines have none",
      ),
    ),
  ];
}

/** @param {CaseSettings} settings */
export const modelsField = ({ rules_only }) =>
  h(
    "label",
    "check",
    h("input", { type: "checkbox", name: "models", checked: !rules_only }),
    "Let models follow the leads. This sends evidence to their provider.",
  );

/** @type {(values: Record<string, string>) => CaseSettings} */
export const settingsOf = ({ context, zone, year, models }) => ({ context, zone, year: Number(year), rules_only: !models });

/**
 * `submitEdits` sends the form if it has changes, and tells whether it had. `show` opens the form at one of its fields.
 * @type {(session: CaseSession, onStarted: () => void) => {element: HTMLElement, submitEdits: () => boolean, show: (name: string) => void}}
 */
export function caseSettings(session, onStarted) {
  const hasModels = session.server.models_enabled;
  const [inShort, fields] = [h("span", "soft"), h("div", "stack")];
  const start = h("button", {}, "Analyse with these settings");
  let edited = false;

  /** @param {Record<string, string>} values */
  const send = async (values) => {
    if (isActive(session.current)) throw new Error("An analysis is under way. Wait for it, or cancel it first.");
    await session.rerun(settingsOf(values));
    edited = element.open = false;
    onStarted();
  };
  const editor = form(
    "stack",
    send,
    field("Evidence", h("output", "mono", session.current.sources.map((source) => source.path).join(", "))),
    fields,
    h("div", {}, start),
  );
  editor.addEventListener("input", () => edited = true, { capture: true });
  const element = h("details", "panel", h("summary", {}, h("b", {}, "Settings"), " ", inShort), editor);

  session.watch((c) => c.settings, (settings) => {
    fill(inShort, describeTimes(settings), hasModels && (settings.rules_only ? " · Rules alone" : " · With models"));
    if (!edited) fill(fields, settingsFields(settings), hasModels && modelsField(settings));
  });
  session.watch(isActive, (active) => start.ariaDisabled = String(active));
  const submitEdits = () => {
    if (!edited) return false;
    element.open = true;
    editor.requestSubmit();
    return true;
  };
  /** @param {string} name */
  const show = (name) => {
    element.open = true;
    /** @type {HTMLElement} */ (editor.elements.namedItem(name)).focus();
  };
  return { element, submitEdits, show };
}
