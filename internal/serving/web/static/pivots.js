// The case that a player builds.

import { button, count, field, fill, form, h, select } from "./dom.js";
import { plain } from "./steps.js";

/** Each type, with the look of a value that is likely of it. The first that fits wins. @type {[string, RegExp][]} */
const types = [
  ["IOC_TYPE_EVENT_TIMESTAMP", /\d\d:\d\d:\d\d/],
  ["IOC_TYPE_NETWORK_IP", /^(\d+(\.\d+){3}|[\da-f]*:[\da-f:]+)$/i],
  ["IOC_TYPE_COMMAND_STRING", /\s/],
  ["IOC_TYPE_PATH_TO_FILE", /^\//],
  ["IOC_TYPE_FILE_HASH", /^[\da-f]{32,}$/i],
  ["IOC_TYPE_DOMAIN_NAME", /\.[a-z]{2,}$/i],
  ["IOC_TYPE_USER_ACCOUNT", /./],
];

/** @type {(game: Game, changed: () => void) => {element: HTMLElement, suggest: (value: string, artifact: string) => void}} */
export function pivotBuilder(game, changed) {
  const type = select("type", types.map(([name]) => [name, plain(name)]), "IOC_TYPE_NETWORK_IP");
  const guess = () => type.value = types.find(([, look]) => look.test(value.value.trim()))?.[0] ?? type.value;
  const value = h("input", { name: "ioc", required: true, class: "mono", autocomplete: "off", list: "seen", oninput: guess });
  const artifact = h("input", { name: "artifact", required: true, class: "mono", autocomplete: "off", list: "seen" });
  const reason = h("input", { name: "reason", autocomplete: "off" });
  const [title, list] = [h("h2"), h("ul", "pivots")];

  const draw = () => {
    /** @param {number} index */
    const remove = (index) => {
      game.pivots.splice(index, 1);
      draw();
      value.focus();
    };
    fill(title, `Your case: ${count(game.pivots.length, "pivot")}`);
    fill(
      list,
      game.pivots.map((p, index) =>
        h(
          "li",
          "spread",
          h("div", {}, h("code", {}, p.ioc), h("small", "block", `${plain(p.type)}, in ${p.artifact}`)),
          button("Remove", () => remove(index), { class: "small", "aria-label": "Remove " + p.ioc }),
        )
      ),
    );
    changed();
  };
  const typed = () => ({ ioc: value.value.trim(), artifact: artifact.value.trim(), type: type.value, reason: reason.value });
  const keep = () => {
    game.draft = typed();
    changed();
  };
  if (game.draft) ({ ioc: value.value, artifact: artifact.value, type: type.value, reason: reason.value } = game.draft);
  const add = () => {
    const pivot = typed();
    game.pivots = [...game.pivots.filter((p) => p.ioc !== pivot.ioc || p.artifact !== pivot.artifact), pivot];
    value.value = reason.value = "";
    game.draft = typed();
    draw();
  };
  draw();
  const entry = form(
    "stack",
    add,
    field("Value", value),
    field("File that shows it", artifact),
    h("div", "pair", field("Type", type), field("Reason", reason)),
    h("div", {}, h("button", {}, "Add pivot")),
  );
  entry.addEventListener("input", keep);
  return {
    element: h("div", "card stack", title, h("small", {}, "Click a value in a view, select any text there, or type one."), entry, list),
    suggest: (text, file) => {
      if (!text && value.value) return; // a value that is waiting keeps its file
      [value.value, artifact.value] = [text, file || artifact.value];
      guess();
      keep();
    },
  };
}
