// The form in which a player spells an action.

import { field, form, h, select } from "./dom.js";
import { originalCommand } from "./followups.js";
import { fieldLabels, isRequired } from "./limits.js";

/** @type {Record<string, {label: string, fields: string[], hint: string}>} */
const verbs = {
  shell: {
    label: "Shell",
    fields: ["command"],
    hint: "Runs a read-only bash command line. The command help lists the programs, and the up arrow recalls earlier commands.",
  },
  search: {
    label: "Search",
    fields: ["query", "path", "offset"],
    hint: "Lists the files that hold the text. Give one file as the path to find its matching lines.",
  },
  read: { label: "Read", fields: ["path", "offset"], hint: "Shows a part of a file from the offset, in bytes, or lists a folder." },
  inspect: { label: "Inspect", fields: ["path"], hint: "Shows a file's size, owner and times." },
  tag: { label: "Tag", fields: ["label", "value"], hint: "Keeps a note. It costs an action, and is not part of your case." },
};

/** Lets the arrow keys go through a game's commands, as in a terminal. @type {(input: HTMLInputElement, steps: Step[]) => void} */
function recallCommands(input, steps) {
  let unsent = "";
  input.addEventListener("keydown", (event) => {
    const by = { ArrowUp: 1, ArrowDown: -1 }[event.key];
    if (!by) return;
    event.preventDefault();
    const commands = steps.flatMap(({ action }) => action?.shell?.command ?? []).filter((command) => command === originalCommand(command));
    const newestFirst = [...new Set(commands.reverse())];
    const at = newestFirst.indexOf(input.value);
    if (at < 0) unsent = input.value;
    if (at + by >= newestFirst.length) return;
    input.value = newestFirst[at + by] ?? unsent;
    input.dispatchEvent(new Event("input"));
  });
}

/** @param {string} name */
function inputFor(name) {
  const kind = name === "offset" ? { type: "number", min: 0 } : { list: name !== "command" && "seen" };
  return h("input", { name, class: "mono", autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...kind });
}

/** @type {(verb: string, given: Record<string, string>) => Action} */
function actionOf(verb, given) {
  if (verb === "tag") return { tag: { label: given.label.trim(), value: given.value.trim() } };
  return { [verb]: "offset" in given ? { ...given, offset: Number(given.offset) } : given };
}

/**
 * @param {Game} game
 * @param {() => void} changed
 * @param {(action: Action) => Promise<boolean>} take It says whether the action was answered.
 */
export function actionBar(game, changed, take) {
  const offered = Object.keys(verbs).filter((name) => game.shell || name !== "shell");
  game.bar ??= { verb: offered[0], drafts: Object.fromEntries(offered.map((name) => [name, { values: {} }])) };
  const { bar } = game;
  const verb = select("verb", offered.map((name) => [name, verbs[name].label]));
  const inputs = Object.fromEntries(Object.keys(fieldLabels).map((name) => [name, inputFor(name)]));
  const fields = Object.fromEntries(Object.keys(fieldLabels).map((name) => [name, field(fieldLabels[name], inputs[name])]));
  const hint = h("small", "hint");

  /** @param {string} chosen */
  const show = (chosen) => {
    verb.value = bar.verb = chosen;
    hint.textContent = verbs[chosen].hint;
    for (const [name, input] of Object.entries(inputs)) {
      input.disabled = fields[name].hidden = !verbs[chosen].fields.includes(name);
      input.required = isRequired(chosen, name);
      input.value = bar.drafts[chosen].values[name] ?? "";
    }
    changed();
  };
  /** @param {Event} event */
  const keepTyped = ({ target }) => {
    // An offset that was filled in or sent belongs to the path or the text that it came with.
    if (target !== inputs.offset && !bar.drafts[bar.verb].isTyped) inputs.offset.value = "";
    const values = Object.fromEntries(verbs[bar.verb].fields.map((name) => [name, inputs[name].value]));
    bar.drafts[bar.verb] = { values, isTyped: Object.values(values).some((value) => value.trim()) };
    changed();
  };
  /** @type {(chosen: string, values: Record<string, string>) => void} */
  const prepare = (chosen, values) => {
    if (bar.drafts[chosen].isTyped) return;
    bar.drafts[chosen] = { values };
    if (!bar.drafts[bar.verb].isTyped) show(chosen);
    changed();
  };
  /** @param {Record<string, string>} values */
  const send = async ({ verb, ...given }) => {
    const answered = await take(actionOf(verb, given));
    const isAsSent = Object.entries(bar.drafts[verb].values).every(([name, value]) => given[name] === value);
    if (!answered || !isAsSent) return;
    // A command such as "cd .." differs each time it runs, so a second Enter must find nothing to send.
    bar.drafts[verb] = { values: verb === "shell" ? {} : given };
    show(bar.verb);
  };
  verb.addEventListener("change", () => show(verb.value));
  for (const input of Object.values(inputs)) input.addEventListener("input", keepTyped);
  inputs[verbs[bar.verb].fields[0]].setAttribute("data-focus", "");
  recallCommands(inputs.command, game.steps);
  show(bar.verb);
  return { element: form("row actions", send, field("Action", verb), Object.values(fields), h("button", "primary", "Go"), hint), prepare };
}
