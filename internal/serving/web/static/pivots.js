// The case that a player builds.

import { button, count, field, fill, form, h, select } from "./dom.js";
import { hostsShown } from "./hosts.js";
import { checkFilled, checkLengths, checkRoom } from "./limits.js";
import { plain } from "./steps.js";
import { watchTyping } from "./typing.js";

/** Each type, with the look of a value that is likely of it. The first that fits wins. @type {[string, RegExp][]} */
const types = [
  ["IOC_TYPE_EVENT_TIMESTAMP", /(?<![\da-f:])\d\d:\d\d:\d\d/],
  ["IOC_TYPE_NETWORK_IP", /^(\d+(\.\d+){3}|[\da-f]*:[\da-f:]+)$/i],
  ["IOC_TYPE_COMMAND_STRING", /\s/],
  ["IOC_TYPE_PATH_TO_FILE", /^\//],
  ["IOC_TYPE_FILE_HASH", /^([\da-f]{32,}|SHA256:[\w+/]{43})$/i],
  ["IOC_TYPE_DOMAIN_NAME", /\.[a-z]{2,}$/i],
  ["IOC_TYPE_USER_ACCOUNT", /./],
];

/** A site's hosts are reported as domain names, though they look like accounts. @type {(game: Game, text: string) => string} */
function guessType(game, text) {
  const isHostName = !!game.plan && /^[\w-]+$/.test(text) && hostsShown(game.steps).includes(text);
  return isHostName ? "IOC_TYPE_DOMAIN_NAME" : types.find(([, look]) => look.test(text))?.[0] ?? "";
}

/** @param {Game} game @param {() => void} changed */
export function pivotBuilder(game, changed) {
  const type = select("type", types.map(([name]) => [name, plain(name)]), "IOC_TYPE_NETWORK_IP");
  const guess = () => typing.offer(type, guessType(game, value.value.trim()) || type.value);
  const value = h("input", { name: "ioc", required: true, class: "mono", autocomplete: "off", list: "seen", oninput: guess });
  const artifact = h("input", { name: "artifact", required: true, class: "mono", autocomplete: "off", list: "seen" });
  const reason = h("input", { name: "reason", autocomplete: "off" });
  const typing = watchTyping(game, [value, artifact, type]);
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
    const others = game.pivots.filter((p) => p.ioc !== pivot.ioc || p.artifact !== pivot.artifact);
    checkFilled({ "Value": pivot.ioc, "File that shows it": pivot.artifact });
    checkLengths({ "Value": pivot.ioc, "File that shows it": pivot.artifact, "Reason": pivot.reason });
    checkRoom(others, "pivots");
    game.pivots = [...others, pivot];
    typing.forget();
    value.value = reason.value = "";
    game.draft = typed();
    draw();
  };
  draw();
  const entry = form(
    "stack",
    add,
    field("Value", value),
    field("File that shows it", artifact, game.rules === "RULES_CLASSIC" ? "" : "Open it first. A search of its folder does not count."),
    h("div", "pair", field("Type", type), field("Reason", reason)),
    h("div", {}, h("button", {}, "Add pivot")),
  );
  for (const control of [value, artifact, type, reason]) control.addEventListener("input", keep);
  return {
    element: h(
      "div",
      "card stack",
      title,
      h(
        "small",
        {},
        "A pivot is one claim: this file shows this value. Click a value in a view, select any text there, or type one. A click never replaces what you typed.",
      ),
      entry,
      list,
    ),
    /** @param {Picked} picked */
    suggest: ({ text, file }) => {
      if (typing.has(value) && value.value.trim() !== text) return;
      typing.offer(value, text);
      typing.offer(artifact, file);
      guess();
      keep();
    },
    /** Offers the file just seen for the next value. A value that is waiting keeps its own. @param {string} source */
    suggestFile: (source) => {
      if (value.value) return;
      typing.offer(artifact, source);
      keep();
    },
  };
}
