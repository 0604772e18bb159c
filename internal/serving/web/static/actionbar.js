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
    if (at + by < newestFirst.length) input.value = newestFirst[at + by] ?? unsent;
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
 * @param {(action: Action) => Promise<boolean>} take It says whether the action was answered.
 */
export function actionBar(game, take) {
  const offered = Object.keys(verbs).filter((name) => game.shell || name !== "shell");
  const verb = select("verb", offered.map((name) => [name, verbs[name].label]));
  const inputs = Object.fromEntries(Object.keys(fieldLabels).map((name) => [name, inputFor(name)]));
  const fields = Object.fromEntries(Object.keys(fieldLabels).map((name) => [name, field(fieldLabels[name], inputs[name])]));
  const hint = h("small", "hint");

  /** @type {(chosen: string, given: Record<string, string>) => void} */
  const prepare = (chosen, given) => {
    verb.value = chosen;
    hint.textContent = verbs[chosen].hint;
    for (const [name, input] of Object.entries(inputs)) {
      input.disabled = fields[name].hidden = !verbs[chosen].fields.includes(name);
      input.required = isRequired(chosen, name);
      input.value = given[name] ?? input.value;
    }
  };
  /** @param {Record<string, string>} values */
  const send = async ({ verb, ...given }) => {
    const answered = await take(actionOf(verb, given));
    // A command such as "cd .." differs each time it runs, so a second Enter must find nothing to send.
    if (answered && inputs.command.value === given.command) inputs.command.value = "";
  };
  verb.addEventListener("change", () => prepare(verb.value, { offset: "" }));
  inputs[verbs[offered[0]].fields[0]].setAttribute("data-focus", "");
  recallCommands(inputs.command, game.steps);
  prepare(offered[0], {});
  return { element: form("row actions", send, field("Action", verb), Object.values(fields), h("button", "primary", "Go"), hint), prepare };
}
