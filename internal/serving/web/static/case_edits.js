// The changes that were typed into a case's settings and not yet sent. Fields that were not changed follow the case.

import { draft } from "./drafts.js";

/** @type {(a: SettingValue, b: SettingValue) => boolean} */
const isSame = (a, b) => String(a).trim() === String(b).trim();

export class SettingEdits {
  #stored;
  /** @type {Map<SettingName, SettingEdit>} */
  #edits;

  /** @param {string} caseID */
  constructor(caseID) {
    this.#stored = draft("settings", caseID);
    this.#edits = new Map(/** @type {[SettingName, SettingEdit][] | null} */ (this.#stored.get()));
  }

  #save() {
    if (this.#edits.size > 0) this.#stored.set([...this.#edits]);
    else this.#stored.clear();
  }

  get names() {
    return [...this.#edits.keys()];
  }

  /** @returns {Partial<CaseSettings>} */
  get values() {
    return Object.fromEntries([...this.#edits].map(([name, { value }]) => [name, value]));
  }

  /** @param {SettingName} name @param {SettingValue} value @param {CaseSettings} saved */
  set(name, value, saved) {
    this.#edits.set(name, { value, base: this.#edits.get(name)?.base ?? saved[name] });
    this.dropSaved(saved);
  }

  /** Forgets the changes that the case already has. @param {CaseSettings} saved */
  dropSaved(saved) {
    for (const [name, { value }] of this.#edits) {
      if (isSame(value, saved[name])) this.#edits.delete(name);
    }
    this.#save();
  }

  /** The edited fields that someone else has changed since the edit began. @param {CaseSettings} saved */
  conflicts(saved) {
    return [...this.#edits].filter(([name, { base }]) => base !== saved[name]).map(([name]) => name);
  }

  clear() {
    this.#edits.clear();
    this.#save();
  }
}
