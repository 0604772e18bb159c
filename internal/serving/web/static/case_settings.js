// What an analysis is told beside its evidence: the fields for it, and the form that changes them for a rerun.

import { SettingEdits } from "./case_edits.js";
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
        h("input", { name: "year", value: year || null, type: "number", min: 1970, placeholder: "Automatic" }),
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

/** @type {Record<SettingName, string>} */
const labels = { context: "What is known", zone: "Time zone", year: "Year", rules_only: "Models" };

/** @param {SettingName[]} names */
const listed = (names) => names.map((name) => labels[name]).join(", ");

/** @type {(control: HTMLInputElement) => [SettingName, SettingValue]} */
function settingIn({ name, value, checked }) {
  if (name === "models") return ["rules_only", !checked];
  return [/** @type {SettingName} */ (name), name === "year" ? Number(value) : value];
}

/** Touches only the fields that differ, so that the caret stays. @type {(editor: HTMLFormElement, settings: CaseSettings) => void} */
function showValues(editor, settings) {
  for (const control of /** @type {NodeListOf<HTMLInputElement>} */ (editor.querySelectorAll("input, textarea"))) {
    const [name, value] = settingIn(control);
    if (value === settings[name]) continue;
    if (name === "rules_only") control.checked = !settings.rules_only;
    else control.value = String(settings[name] || "");
  }
}

/** @type {(name: SettingName, saved: CaseSettings) => Child} */
const conflictNotice = (name, saved) =>
  h(
    "div",
    { class: "notice", "data-tone": "partial" },
    h("b", {}, `“${labels[name]}” was changed elsewhere while you edited it. `),
    "Your change would replace this:",
    h("p", "passage context", String(saved[name] || "(empty)")),
  );

/** @type {(session: CaseSession, onStarted: () => void) => SettingsPanel} */
export function caseSettings(session, onStarted) {
  const hasModels = session.server.models_enabled;
  const edits = new SettingEdits(session.id);
  const [inShort, unapplied, editsNote] = [h("span", "soft"), h("b", "caveat"), h("span")];
  const notices = h("div", { class: "region stack", role: "status" });
  const start = h("button", {}, "Analyse with these settings");

  const describeEdits = () => {
    const { names } = edits, { settings } = session.current;
    fill(unapplied, names.length > 0 && ` · Typed but not applied: ${listed(names)}`);
    fill(editsNote, names.length > 0 && " What you typed under Settings will be kept there, but not applied.");
    fill(notices, edits.conflicts(settings).map((name) => conflictNotice(name, settings)));
    discard.hidden = names.length === 0;
  };
  const follow = () => {
    const { settings } = session.current;
    edits.dropSaved(settings);
    fill(inShort, describeTimes(settings), hasModels && (settings.rules_only ? " · Rules alone" : " · With models"));
    showValues(editor, { ...settings, ...edits.values });
    describeEdits();
  };
  const discard = h("button", { type: "reset" }, "Discard the changes");
  const send = async () => {
    if (isActive(session.current)) throw new Error("An analysis is under way. Wait for it, or cancel it first.");
    await session.rerun(edits.values);
    edits.clear();
    follow();
    element.open = false;
    onStarted();
  };
  const editor = form(
    "stack",
    send,
    field("Evidence", h("output", "mono", session.current.sources.map((source) => source.path).join(", "))),
    settingsFields(session.current.settings),
    hasModels && modelsField(session.current.settings),
    notices,
    h("div", "tools", start, discard),
  );
  editor.addEventListener("input", ({ target }) => {
    edits.set(...settingIn(/** @type {HTMLInputElement} */ (target)), session.current.settings);
    describeEdits();
  }, { capture: true });
  editor.addEventListener("reset", (event) => {
    event.preventDefault(); // the fields go back to the case's values, and not to those that the page began with
    edits.clear();
    follow();
    summary.focus();
  });
  const summary = h("summary", {}, h("b", {}, "Settings"), " ", inShort, unapplied);
  const element = h("details", "panel", summary, editor);
  session.watch((c) => c.settings, follow);
  session.watch(isActive, (active) => start.ariaDisabled = String(active));

  const submitEdits = () => {
    if (edits.names.length === 0) return false;
    const isPlainToSee = element.open && edits.conflicts(session.current.settings).length === 0;
    if (isPlainToSee) {
      editor.requestSubmit();
      return true;
    }
    element.open = true;
    // With the focus off "Run again", a second Enter does not apply them unseen.
    summary.focus({ preventScroll: true });
    throw new Error(`Nothing was started. First check your changes under Settings (${listed(edits.names)}): use them, or discard them.`);
  };
  /** @param {string} name */
  const show = (name) => {
    element.open = true;
    /** @type {HTMLElement} */ (editor.elements.namedItem(name)).focus();
  };
  return { element, editsNote, submitEdits, show };
}
