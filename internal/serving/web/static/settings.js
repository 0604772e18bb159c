// The fields that override a breach task's presets.

import { field, h } from "./dom.js";

const prefix = "set-";

/** @type {(task: Task) => Child} */
export function settingFields({ settings }) {
  /** @param {Setting} setting */
  const input = ({ name, summary, least, most }) =>
    field(name, h("input", { name: prefix + name, type: "number", min: least, max: most, title: summary }), `${least} to ${most}`);
  return settings.length > 0 && h("details", "card", h("summary", {}, "Change the presets"), h("div", "row", settings.map(input)));
}

/** Gives the settings that a form's values fill in. @param {Record<string, string>} values */
export function chosenSettings(values) {
  const filled = Object.entries(values).filter(([name, value]) => name.startsWith(prefix) && value);
  return Object.fromEntries(filled.map(([name, value]) => [name.slice(prefix.length), Number(value)]));
}

/** @param {Record<string, number>} settings */
export const spellSettings = (settings) => Object.entries(settings).map(([name, value]) => `${name}=${value}`).sort();
