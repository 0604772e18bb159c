// The fields that override a breach task's presets.

import { field, h, words } from "./dom.js";

const prefix = "set-";

/** @type {(task: Task) => Child} */
export function settingFields({ settings }) {
  /** @param {Setting} setting */
  const input = ({ name, summary, least, most }) =>
    field(
      words(name),
      h("input", {
        name: prefix + name,
        "data-field": `settings.${name}`,
        type: "number",
        min: least,
        max: most,
        placeholder: "The task's preset",
      }),
      `${summary}: ${least} to ${most}.`,
    );
  if (settings.length === 0) return null;
  const note = h("p", "soft", "An empty field keeps the task's preset. With other settings, the same seed gives an unrelated site.");
  const panel = h("details", "card", h("summary", {}, "Change the presets"), note, h("div", "options", settings.map(input)));
  // A browser cannot point at a bad field that is folded away.
  panel.addEventListener("invalid", () => panel.open = true, { capture: true });
  return panel;
}

/** Gives the settings that a form's values fill in. @param {Record<string, string>} values */
export function chosenSettings(values) {
  const filled = Object.entries(values).filter(([name, value]) => name.startsWith(prefix) && value);
  return Object.fromEntries(filled.map(([name, value]) => [name.slice(prefix.length), Number(value)]));
}

/** @param {Record<string, number>} settings */
export const spellSettings = (settings) => Object.entries(settings).map(([name, value]) => `${name}=${value}`).sort();
