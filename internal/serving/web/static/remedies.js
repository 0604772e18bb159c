// The plan that a player builds to evict a site's intruder.

import { button, count, field, fill, form, h, select } from "./dom.js";
import { plain } from "./steps.js";

const verbs = [
  ["REMEDY_VERB_REMOVE", "Remove a file"],
  ["REMEDY_VERB_RESTORE", "Restore a changed file"],
  ["REMEDY_VERB_LOCK", "Lock an account"],
  ["REMEDY_VERB_ROTATE", "Rotate a password, key or token"],
  ["REMEDY_VERB_PATCH", "Patch the way in"],
];

/** @type {(a: Remedy, b: Remedy) => boolean} */
const isSame = (a, b) => a.verb === b.verb && a.host === b.host && a.target === b.target;

/** @type {(plan: Plan, changed: () => void) => {element: HTMLElement, suggest: (target: string) => void}} */
export function remedyBuilder(plan, changed) {
  const verb = select("do", verbs, plan.draft?.verb);
  const host = h("input", { name: "host", class: "mono", autocomplete: "off", value: plan.draft?.host });
  const target = h("input", {
    name: "target",
    required: true,
    class: "mono",
    autocomplete: "off",
    list: "seen",
    value: plan.draft?.target,
  });
  const [title, list] = [h("h2"), h("ul", "pivots")];

  const typed = () => ({ verb: verb.value, host: host.value.trim(), target: target.value.trim() });
  const keep = () => {
    plan.draft = typed();
    changed();
  };
  /** @param {Remedy} remedy */
  const drop = (remedy) => plan.remedies = plan.remedies.filter((other) => !isSame(other, remedy));
  /** @param {Remedy} remedy */
  const item = (remedy) => {
    const takeOut = () => {
      drop(remedy);
      draw();
      target.focus();
    };
    return h(
      "li",
      "spread",
      h("div", {}, h("code", {}, remedy.target), h("small", "block", plain(remedy.verb), remedy.host && `, on ${remedy.host}`)),
      button("Take out", takeOut, { class: "small", "aria-label": "Take out " + remedy.target }),
    );
  };
  const draw = () => {
    fill(title, `Your plan: ${count(plan.remedies.length, "remedy", "remedies")}`);
    fill(list, plan.remedies.map(item));
    keep();
  };
  const add = () => {
    const remedy = typed();
    if (!remedy.target) throw new Error("A remedy needs a target.");
    drop(remedy);
    plan.remedies.push(remedy);
    target.value = "";
    draw();
  };
  draw();
  const entry = form(
    "stack",
    add,
    field("Do", verb),
    field("Target", target),
    field("Host", host, "Leave it empty for the whole site, or for a path under /hosts."),
    h("div", {}, h("button", {}, "Add remedy")),
  );
  entry.addEventListener("input", keep);
  return {
    element: h("div", "card stack", title, entry, list),
    suggest: (text) => {
      target.value = text;
      keep();
    },
  };
}
