// Run again, Cancel and Delete. Each keeps its place and its meaning, whatever the case does meanwhile.

import { isRefusal, path, post } from "./api.js";
import { isActive } from "./case_session.js";
import { caseSettings } from "./case_settings.js";
import { button, fill, form, h, problem, route } from "./dom.js";

/** Changes whenever an analysis starts or stops. @param {Case} c */
const stageOf = (c) => `${c.attempts} ${isActive(c)}`;

/** An attempt of 0 deletes whatever analysis the case has come to. @type {(id: string, attempt: number, onKeep: () => void) => HTMLElement} */
export function confirmDeletion(id, attempt, onKeep) {
  const remove = async () => {
    await post(path("case", id, "delete"), { attempt }).catch((error) => {
      const isGone = isRefusal(error, 404);
      if (!isGone) throw error;
    });
    location.replace(route("cases"));
  };
  const question = form(
    "notice stack",
    remove,
    h("b", {}, "Delete this case?"),
    h("p", {}, "Its reports, activity, dismissals and audit log are removed from the server. That cannot be undone."),
    h("p", {}, "The evidence is not touched. Notes that were copied to Obsidian stay there."),
    h("div", "tools", button("Keep the case", onKeep), h("button", "danger", "Delete for good")),
  );
  return h(
    "div",
    { class: "region", tabindex: -1, role: "alertdialog", "aria-label": "Delete this case?", "data-tone": "failed" },
    question,
  );
}

/** @type {(session: CaseSession, status: HTMLElement) => {buttons: Child, messages: Child, settings: SettingsPanel}} */
export function caseControls(session, status) {
  const [failure, question] = [h("div"), h("div")];
  let unanswered = false;

  // With the focus off the button, a second Enter does nothing, even if the analysis has already ended.
  const settle = () => status.focus({ preventScroll: true });
  const onStarted = () => {
    settle();
    location.assign(route("cases", session.id, "activity"));
  };
  const settings = caseSettings(session, onStarted);

  /** A failure is shown apart from the buttons, where it cannot move them. @type {(label: string, act: () => unknown) => HTMLFormElement} */
  const control = (label, act) => {
    const pressed = h("button", {}, label);
    return form("", async () => {
      if (pressed.ariaDisabled === "true") return;
      fill(failure);
      const before = stageOf(session.current);
      try {
        await act();
      } catch (error) {
        unanswered = isRefusal(error, 0);
        if (unanswered && before !== stageOf(session.current)) return;
        fill(failure, problem(unanswered ? `No answer came to “${label}”. It is safe to press it again.` : error));
      }
    }, pressed);
  };
  const rerun = control("Run again", () => settings.submitEdits() || session.rerun().then(onStarted));
  const cancel = control("Cancel", () => session.cancel().then(settle));
  const remove = control("Delete", () => {
    if (isActive(session.current)) throw new Error("The case is being analysed. Cancel the analysis before you delete it.");
    const asked = confirmDeletion(session.id, session.current.attempts, () => {
      fill(question);
      remove.querySelector("button")?.focus();
    });
    fill(question, asked);
    asked.focus();
  });

  session.watch(stageOf, () => {
    const active = isActive(session.current);
    rerun.querySelector("button")?.setAttribute("aria-disabled", String(active));
    cancel.querySelector("button")?.setAttribute("aria-disabled", String(!active));
    // The case has moved on, so the page itself shows what became of the request.
    if (unanswered) fill(failure);
    unanswered = false;
  });
  // A request to check the settings is answered by using them.
  for (const kind of ["submit", "reset"]) settings.element.addEventListener(kind, () => fill(failure));
  return { buttons: [rerun, cancel, remove], messages: [failure, question], settings };
}
