// What the sections of a report share.

import { button, h, inParts, section, table, words } from "./dom.js";

const rowsAtOnce = 40;

/** A stage as the written reports name it. @type {(stage: string) => string} */
export const stageName = (stage) => stage === "control" ? "Remote control" : words(stage);

/** A section that `jump` can lead to. @type {(name: string, title: string, ...content: Child[]) => HTMLElement} */
export function part(name, title, ...content) {
  const element = section(title, content);
  element.id = "report-" + name;
  element.dataset.key = name;
  element.tabIndex = -1;
  return element;
}

/** The address's fragment is the route, so this cannot be an anchor. @type {(label: string, name: string) => HTMLElement} */
export function jump(label, name) {
  const go = () => {
    const target = document.getElementById("report-" + name);
    target?.focus();
    target?.scrollIntoView();
  };
  return button(label, go, { class: "link" });
}

/** @param {Child[]} content */
export const note = (...content) => h("p", "soft", content);

/** @type {<T>(items: T[], headers: string[], row: (item: T) => Child[]) => HTMLElement} */
export const listing = (items, headers, row) => inParts(items, rowsAtOnce, (shown) => table(headers, shown.map(row)));

/**
 * A listing whose first column names the hosts of each row, if the case has several.
 * @type {<T>(view: ReportView, items: T[], hostsOf: (item: T) => string[], headers: string[], row: (item: T) => Child[]) => HTMLElement}
 */
export function listingByHost(view, items, hostsOf, headers, row) {
  if (!view.severalHosts) return listing(items, headers, row);
  return listing(items, ["Host", ...headers], (item) => [hostsOf(item).map((name) => [hostName(name), " "]), ...row(item)]);
}

/** @param {string} name */
export const hostName = (name) => h("span", "host", name || "Unnamed host");

/** Its content is drawn when it is first opened. @type {(label: string, draw: () => Child) => HTMLElement} */
export function folded(label, draw) {
  const ontoggle = () => element.childElementCount === 1 && element.append(h("div", {}, draw()));
  const element = h("details", { class: "folded", "data-key": label, ontoggle }, h("summary", {}, label));
  return element;
}

/** @type {(view: ReportView, written: Passage) => HTMLElement} */
export const passage = (view, written) =>
  h("p", "passage", written.text, " ", h("small", {}, "A model, from"), view.findings.links(written.findings));
