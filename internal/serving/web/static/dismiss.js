// Dismissing findings. A dismissal is kept with the case at once, and changes the report at the next analysis.

import { isActive } from "./case_session.js";
import { count, field, fill, form, h, when } from "./dom.js";
import { draft } from "./drafts.js";

/** @type {Record<CaseDismissal["state"], string>} */
const stateNotes = {
  pending: "Dismissed. The report and the verdict change at the next analysis.",
  applied: "Dismissed.",
  unmatched: "Dismissed, but the last analysis made no such finding. It may have depended on another finding that you dismissed, " +
    "or have been a model's. Or the evidence, time zone or year has changed, and then it may be listed as a new finding.",
  restoring: "The dismissal was undone. The finding returns at the next analysis.",
};

/** @type {(session: CaseSession, dismissal: CaseDismissal) => Child} */
function undoButton(session, { fingerprint, reason, state }) {
  if (state === "restoring") {
    return form("", () => session.change("dismiss", { fingerprint, reason }), h("button", "small", "Dismiss again"));
  }
  return form("", () => session.change("restore", { fingerprint }), h("button", "small", "Undo the dismissal"));
}

/** @type {(fingerprint: string) => (c: Case) => CaseDismissal | undefined} */
const dismissalOf = (fingerprint) => (c) => c.dismissals.find((d) => d.fingerprint === fingerprint);

/** The controls in one report, which lasts until the signal. @type {(session: CaseSession, until: AbortSignal) => ReportTools} */
export function dismissalTools(session, until) {
  /** @type {(fingerprint: string, isByModel: boolean) => Child} */
  const askReason = (fingerprint, isByModel) => {
    const typed = draft("reason", session.id, fingerprint);
    const oninput = () => input.value ? typed.set(input.value) : typed.clear();
    const input = h("input", {
      name: "reason",
      required: true,
      maxlength: 500,
      autocomplete: "off",
      value: typed.get(),
      oninput,
    });
    const hint = "Why it is harmless. The report and the audit log keep this." +
      (isByModel ? " A model's finding counts as new if its quotations, technique or severity change." : "");
    return h(
      "details",
      { open: typed.get() !== null },
      h("summary", {}, "Dismiss this finding…"),
      form(
        "stack narrow",
        ({ reason }) => session.change("dismiss", { fingerprint, reason }).then(typed.clear),
        field("Reason", input, hint),
        h("div", {}, h("button", {}, "Dismiss the finding")),
      ),
    );
  };
  /** @param {Finding} finding */
  const findingTools = ({ fingerprint, rule }) => {
    if (!fingerprint) {
      return h("small", {}, "This report is from an earlier release. Run the case again to be able to dismiss its findings.");
    }
    return session.region("dismissal", dismissalOf(fingerprint), (d) => {
      if (!d || d.state === "restoring") return askReason(fingerprint, !rule);
      return [h("p", {}, h("b", {}, stateNotes[d.state]), " Reason: ", d.reason), undoButton(session, d)];
    }, until);
  };
  /** @param {KnownEntry} entry */
  const dismissedTools = (entry) =>
    session.region(
      "dismissal",
      dismissalOf(entry.value),
      (d) => d && [d.state !== "applied" && h("p", {}, stateNotes[d.state]), undoButton(session, d)],
      until,
    );
  return { findingTools, dismissedTools };
}

/** Says that the report is out of date, and offers the analysis that mends it. @param {CaseSession} session @param {Node} editsNote */
export function pendingNotice(session, editsNote) {
  /** @param {Case} c */
  const choose = (c) => ({
    changes: c.pending_dismissals,
    active: isActive(c),
    applying: c.applying_dismissals,
    hadModels: c.report_settings?.rules_only === false,
  });
  // The case's own settings may be those of a rerun that was cancelled.
  /** @type {(label: string, rules_only: boolean) => Child} */
  const apply = (label, rules_only) =>
    form("", () => session.rerun({ ...session.current.report_settings, rules_only }), h("button", "small", label));
  return session.region("outdated", choose, ({ changes, active, applying, hadModels }) => {
    if (changes === 0) return null;
    const warning = h("b", {}, `The verdict, report and downloads do not yet reflect ${count(changes, "change")} to the dismissals. `);
    /** @type {(...rest: Child[]) => Child} */
    const notice = (...rest) => h("div", { class: "notice", "data-tone": "partial", role: "status" }, warning, rest);
    if (applying) return notice("A new analysis is under way.");
    if (active) return notice("The analysis that is under way began before that, so another will be needed.");
    if (!hadModels) return notice("A new analysis is needed.", editsNote, h("div", "tools", apply("Apply the dismissals", true)));
    return notice(
      "A new analysis is needed. The rules alone cost nothing, but leave out what the models found.",
      editsNote,
      h("div", "tools", apply("Apply with the rules alone", true), session.server.models_enabled && apply("Apply with models", false)),
    );
  });
}

/** Lists every dismissal, including those whose findings are in no report. @param {CaseSession} session */
export function dismissalList(session) {
  const summary = h("summary");
  /** @param {CaseDismissal} d */
  const item = (d) =>
    h(
      "li",
      "dismissal",
      h(
        "p",
        {},
        h("span", "strong", d.title),
        h("span", "block", "Reason: ", d.reason),
        h("small", {}, `${when(d.dismissed_at)} UTC · ${stateNotes[d.state]}`),
      ),
      undoButton(session, d),
    );
  const list = session.region("", (c) => c.dismissals, (all) => h("ul", "stack", all.map(item)));
  const element = h("details", "panel", summary, list);
  session.watch((c) => c.dismissals, (all) => {
    const unmatched = all.filter((d) => d.state === "unmatched").length;
    const note = unmatched > 0 && [", of which ", h("b", "caveat", `${unmatched} matched no finding`)];
    element.hidden = all.length === 0;
    fill(summary, h("b", {}, "Dismissals"), " ", h("span", "soft", `${all.length} in all`, note));
  });
  return element;
}
