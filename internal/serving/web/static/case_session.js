// A case as this tab last saw it, and the parts of the page that follow it.

import { get, path, post } from "./api.js";
import { fill, h } from "./dom.js";

/** @param {Case} c */
export const isActive = (c) => c.phase === "queued" || c.phase === "running";

export class CaseSession {
  /** @type {Set<(c: Case) => void>} */
  #watchers = new Set();
  #changesMade = 0;

  /** @param {Case} current @param {Health} server */
  constructor(current, server) {
    this.id = current.case_id;
    this.current = current;
    this.server = server;
  }

  /** @param {Case} c */
  #show(c) {
    this.current = c;
    for (const watcher of this.#watchers) watcher(c);
  }

  /** @param {AbortSignal} signal */
  async poll(signal) {
    const before = this.#changesMade;
    /** @type {Case} */
    const c = await get(path("case", this.id, "status"), signal);
    // This answer may be older than that to a change which was made meanwhile.
    if (before === this.#changesMade && !signal.aborted) this.#show(c);
  }

  /** @param {"stop" | "reanalyze" | "dismiss" | "restore"} verb @param {object} request */
  async change(verb, request) {
    /** @type {Case} */
    const c = await post(path("case", this.id, verb), request);
    this.#changesMade++;
    this.#show(c);
  }

  /** The server refuses these if another analysis was started since this tab last looked. @param {Partial<CaseSettings>} settings */
  rerun(settings = {}) {
    return this.change("reanalyze", { ...settings, attempt: this.current.attempts });
  }

  cancel() {
    return this.change("stop", { attempt: this.current.attempts });
  }

  /**
   * Calls back at once, and again whenever the chosen part of the case changes.
   * @template Part
   * @param {(c: Case) => Part} choose
   * @param {(part: Part) => void} onChange
   * @param {AbortSignal} [until] Ends the watch. Whatever may be replaced while the page lasts must give one.
   */
  watch(choose, onChange, until) {
    if (until?.aborted) return;
    let last = "";
    /** @param {Case} c */
    const watcher = (c) => {
      const part = choose(c), text = JSON.stringify([part]);
      if (text === last) return;
      last = text;
      onChange(part);
    };
    this.#watchers.add(watcher);
    until?.addEventListener("abort", () => this.#watchers.delete(watcher));
    watcher(this.current);
  }

  /**
   * Makes an element that is drawn again whenever the chosen part of the case changes.
   * The focus then goes to the element itself, so that a second Enter never presses a control that has just appeared.
   * @template Part
   * @param {string} kind Its class.
   * @param {(c: Case) => Part} choose
   * @param {(part: Part) => Child} draw
   * @param {AbortSignal} [until] As for `watch`.
   */
  region(kind, choose, draw, until) {
    const element = h("div", { class: "region " + kind, tabindex: -1 });
    this.watch(choose, (part) => {
      const hadFocus = element.contains(document.activeElement);
      fill(element, draw(part));
      if (hadFocus) element.focus({ preventScroll: true });
    }, until);
    return element;
  }
}
