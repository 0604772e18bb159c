// The plan that a player builds to evict a site's intruder.

import { button, count, field, fill, form, h, select } from "./dom.js";
import { checkFilled, checkLengths, checkRoom } from "./limits.js";
import { hostOf, isHostsOwnPath } from "./sources.js";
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

/** Times, addresses and offsets are never a remedy's target. @param {string} text */
const couldBeTarget = (text) => !/^[\d.]+$|\d\d:\d\d:\d\d|\s|^[^/]*\.(example|test|invalid|internal|com|net|org)$/.test(text);

/** @param {Remedy} remedy */
function placeOf({ host, target }) {
  if (host) return `, on ${host}`;
  if (isHostsOwnPath(target)) return ", on every host";
  return target.startsWith("/") ? "" : ", across the site";
}

/** @param {Plan} plan @param {() => void} changed */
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
      h("div", {}, h("code", {}, remedy.target), h("small", "block", plain(remedy.verb), placeOf(remedy))),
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
    checkFilled({ "Target": remedy.target });
    checkLengths({ "Target": remedy.target, "Host": remedy.host });
    checkRoom(plan.remedies.filter((other) => !isSame(other, remedy)), "remedies");
    drop(remedy);
    plan.remedies.push(remedy);
    // A host left behind would quietly narrow the next remedy.
    target.value = host.value = "";
    draw();
  };
  draw();
  const entry = form(
    "stack",
    add,
    field("Do", verb),
    field("Target", target, "A path, an account, or a secret's fingerprint or id."),
    field("Host", host, "Empty means every host. A path under /hosts or /site needs none."),
    h("div", {}, h("button", {}, "Add remedy")),
  );
  entry.addEventListener("input", keep, { capture: true });
  return {
    element: h("div", "card stack", title, h("small", {}, "Close every way back in. A clean site needs no remedy."), entry, list),
    /** @type {(text: string, source: string) => void} */
    suggest: (text, source) => {
      if (!couldBeTarget(text)) return;
      target.value = text;
      host.value = isHostsOwnPath(text) ? hostOf(source) : "";
      keep();
    },
  };
}
