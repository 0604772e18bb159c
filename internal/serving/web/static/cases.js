// The list of cases, kept up to date.

import { get, poll } from "./api.js";
import { isActive } from "./case_session.js";
import { qualifiedVerdict } from "./case_state.js";
import { badge, count, empty, fill, h, heading, problem, route, table, when } from "./dom.js";

export const casesOff = () => [
  heading("Cases"),
  empty(
    "Cases are off on this server",
    h(
      "p",
      {},
      "An agent under evaluation talks to this same port, so real evidence is out of reach until you name the folder that holds it:",
    ),
    h("pre", {}, "postmortem serve --evidence-root /srv/evidence"),
    h("p", {}, "With --auth, each tenant reaches only the folder of its own name below that."),
  ),
];

const openLink = () => h("a", { class: "button primary", href: "#/cases/new" }, "Open a case");

/** @param {Case} c */
const cells = (c) => [
  [
    h("a", { href: route("cases", c.case_id) }, c.client_name),
    h("small", "block clamp", c.sources.map((source) => source.path).join(", ")),
  ],
  qualifiedVerdict(c),
  [badge(c.phase), c.problem && h("small", "block", c.problem)],
  c.verdict && c.findings_count,
  h("time", {}, when(c.created_at)),
];

/** @param {Element} row */
const addressOf = (row) => row.querySelector("a")?.hash;

/** Touches only the rows and cells that differ, so the focus, a selection and the scroll stay. @type {(shown: Element, wanted: Element) => void} */
function patchRows(shown, wanted) {
  const kept = new Set([...wanted.children].map(addressOf));
  for (const row of [...shown.children]) {
    if (!kept.has(addressOf(row))) row.remove();
  }
  for (const [i, row] of [...wanted.children].entries()) {
    const old = shown.children[i];
    if (!old || addressOf(old) !== addressOf(row)) {
      shown.insertBefore(row, old ?? null);
      continue;
    }
    for (const [column, cell] of [...row.children].entries()) {
      if (!cell.isEqualNode(old.children[column])) old.children[column].replaceWith(cell);
    }
  }
}

/** @type {Page} */
export async function casesPage(signal) {
  if (!/** @type {Health} */ (await get("healthz", signal)).cases_enabled) return casesOff();
  const [tally, trouble, list] = [h("span"), h("div"), h("div", "case-list")];
  const open = openLink();
  const none = empty("No cases yet", h("p", {}, "Name a disk, a collection or a few logs, and watch the analysis."), openLink());
  let anyActive = false;

  const update = async () => {
    /** @type {{cases: string[], details: Case[]}} */
    const { cases, details } = await get("cases", signal);
    anyActive = details.some(isActive);
    open.hidden = cases.length === 0;
    fill(tally, details.length < cases.length && `The newest ${details.length} of `, cases.length > 0 && count(cases.length, "case"));
    const wanted = cases.length ? table(["Client", "Verdict", "State", "#Findings", "Opened (UTC)"], details.map(cells)) : none;
    const [shownRows, wantedRows] = [list, wanted].map((element) => element.querySelector("tbody"));
    if (shownRows && wantedRows) patchRows(shownRows, wantedRows);
    else if (!wanted.isConnected) fill(list, wanted);
    fill(trouble);
  };
  await update();
  // With nothing active it still looks now and then, since another tab may open, rerun or delete a case.
  poll(signal, { update, interval: () => anyActive ? 1000 : 4000, failed: (error) => fill(trouble, problem(error)) });
  return [heading("Cases", tally, open), trouble, list];
}
