// The plan that a player builds to evict a site's intruder.

import { button, count, field, fill, form, h, select } from "./dom.js";
import { isSame } from "./followups.js";
import { hostMeantBy, hostsShown, isHostsOwnPath } from "./hosts.js";
import { checkFilled, checkLengths, checkRoom } from "./limits.js";
import { plain } from "./steps.js";
import { watchTyping } from "./typing.js";

const verbs = [
  ["REMEDY_VERB_REMOVE", "Remove a file"],
  ["REMEDY_VERB_RESTORE", "Restore a changed file"],
  ["REMEDY_VERB_LOCK", "Lock an account"],
  ["REMEDY_VERB_ROTATE", "Rotate a password, key or token"],
  ["REMEDY_VERB_PATCH", "Patch the way in"],
];

const [remove, restore, lock, rotate, patch] = verbs.map(([name]) => name);

/** The verbs that a text could be the target of, and the one to offer if the text alone tells. @param {string} text */
function verbsFor(text) {
  if (/^SHA256:[\w+/]{43}$/.test(text)) return { fitting: [rotate], usual: rotate };
  const isNeededBySite = /^\/site\/config\/|\/authorized_keys$/.test(text);
  if (/^\/\S+$/.test(text)) return { fitting: [remove, restore, rotate, patch], usual: isNeededBySite ? restore : remove };
  const couldBeAccountOrID = /^[a-z_][\w@-]*$/i.test(text) && !/^[\da-f]{32,}$/i.test(text);
  return { fitting: couldBeAccountOrID ? [lock, rotate] : [], usual: "" };
}

/** @param {Remedy} remedy */
function placeOf(remedy) {
  if (remedy.target.startsWith("/") && !isHostsOwnPath(remedy.target)) return "";
  if (hostMeantBy(remedy)) return `, on ${remedy.host}`;
  return isHostsOwnPath(remedy.target) ? ", on every host" : ", across the site";
}

/** Only a warning, since the player may not have looked at every host. @type {(remedy: Remedy, shown: string[]) => string} */
export function hostWarning(remedy, shown) {
  const host = hostMeantBy(remedy);
  if (!host || shown.includes(host)) return "";
  return `No output so far names a host ${host}.` + (shown.length > 0 ? ` It names ${shown.join(", ")}.` : "");
}

/** @param {Game} game @param {Plan} plan @param {() => void} changed */
export function remedyBuilder(game, plan, changed) {
  const verb = select("do", verbs, plan.draft?.verb);
  const host = h("input", { name: "host", class: "mono", autocomplete: "off", list: "hosts", value: plan.draft?.host });
  const target = h("input", {
    name: "target",
    required: true,
    class: "mono",
    autocomplete: "off",
    list: "seen",
    value: plan.draft?.target,
  });
  const [title, list, hosts] = [h("h2"), h("ul", "pivots"), h("datalist", { id: "hosts" })];
  const typing = watchTyping(game, [verb, host, target]);
  /** @type {string[]} */
  let shown = [];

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
    const warning = hostWarning(remedy, shown);
    return h(
      "li",
      "spread",
      h(
        "div",
        {},
        h("code", {}, remedy.target),
        h("small", "block", plain(remedy.verb), placeOf(remedy)),
        warning && h("small", { class: "block warning", "data-tone": "partial", role: "status" }, warning),
      ),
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
    typing.forget();
    draw();
  };
  const entry = form(
    "stack",
    add,
    field("Do", verb),
    field("Target", target, "A path, an account, or a secret's fingerprint or id."),
    field("Host", host, "Empty means every host. A path under /hosts or /site needs none."),
    h("div", {}, h("button", {}, "Add remedy"), hosts),
  );
  entry.addEventListener("input", keep, { capture: true });
  return {
    element: h("div", "card stack", title, h("small", {}, "Close every way back in. A clean site needs no remedy."), entry, list),
    /** Call it at first, and when there are new steps. */
    update: () => {
      shown = hostsShown(game.steps);
      fill(hosts, shown.map((value) => h("option", { value })));
      draw();
    },
    /** @param {Picked} picked */
    suggest: ({ text, host: shownOn }) => {
      const { fitting, usual } = verbsFor(text);
      const chosen = typing.has(verb) ? verb.value : usual || verb.value;
      // With no host, the remedy would be for every host.
      const lacksHost = isHostsOwnPath(text) && !shownOn && !typing.has(host);
      if (typing.has(target) || !fitting.includes(chosen) || lacksHost) return;
      verb.value = chosen;
      target.value = text;
      typing.offer(host, isHostsOwnPath(text) ? shownOn : "");
      keep();
    },
  };
}
