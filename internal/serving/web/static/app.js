// Picks the page for the address, and shows it loading, failed or whole.

import { get, isRefusal, token } from "./api.js";
import { casePage } from "./case.js";
import { casesPage } from "./cases.js";
import { comparisonPage } from "./comparison.js";
import { button, empty, field, fill, form, h, heading, loading, problem, words } from "./dom.js";
import { intakePage } from "./intake.js";
import { leaderboardPage } from "./leaderboard.js";
import { playPage } from "./play.js";
import { ignoreRepeats } from "./repeats.js";
import { runPage } from "./run.js";
import { trajectoryPage } from "./trajectory.js";

/** @type {[RegExp, Page][]} */
const routes = [
  [/^cases$/, casesPage],
  [/^cases\/new$/, intakePage],
  [/^cases\/([^/]+)\/?([^/]*)\/?([^/]*)$/, casePage],
  [/^play$/, playPage],
  [/^runs$/, leaderboardPage],
  [/^runs\/([^/]+)$/, runPage],
  [/^runs\/([^/]+)\/against\/([^/]+)$/, comparisonPage],
  [/^runs\/([^/]+)\/(\d+)\/?(\d*)$/, trajectoryPage],
  [/^token$/, () => Promise.resolve(tokenForm("", () => location.replace(cameFrom)))],
];

/** The last of our pages that the tab showed. Its history may lead to another site instead. */
let cameFrom = "#/";

const [main, nav, account] = ["main", "nav", ".account"].map((selector) => /** @type {HTMLElement} */ (document.querySelector(selector)));

/** @type {(why: string, then: () => void) => Child} */
function tokenForm(why, then) {
  const input = h("input", {
    name: "token",
    type: "password",
    autocomplete: "off",
    pattern: "\\s*[!-~]*\\s*",
    title: "one word of ASCII letters, digits and punctuation",
    value: token.get(),
  });
  /** @param {Record<string, string>} values */
  const keep = async (values) => {
    token.set(values.token);
    /** @type {{tenant: string, role: string} | ""} */
    const caller = token.get() && await get("v1/caller");
    if (caller && !caller.tenant && caller.role !== "grader") throw new Error("This is not the server's GRADER_TOKEN, or it has none.");
    // The person may have moved on while it was checked.
    if (input.isConnected) then();
  };
  return [
    heading(why ? "A token is needed" : "Token", "It is kept in this tab only."),
    why && token.get() && problem(why),
    form(
      "card stack narrow",
      keep,
      field(
        "Token",
        input,
        "A runner's or grader's, from postmortem token create. On a server without --auth, its GRADER_TOKEN opens the answer keys.",
      ),
      h("div", {}, h("button", "primary", "Use this token")),
    ),
  ];
}

/** `postmortem view` has runs and nothing else. @returns {Promise<string[]>} */
async function offered() {
  try {
    /** @type {Health} */
    const health = await get("healthz");
    home = health.cases_enabled ? "cases" : "play";
  } catch (error) {
    if (!isRefusal(error, 501)) throw error;
    account.hidden = true;
    return [home = "runs"];
  }
  return ["cases", "play", "runs"];
}

let home = "", areas = ["cases", "play", "runs"], showing = new AbortController();

// What follows a question mark is for the page to read.
const currentAddress = () => location.hash.slice(2).split("?")[0].replace(/\/+$/, "") || home;

/** Links to the list that the address lies under, or else to the start. */
function wayBack() {
  const [area, ...below] = currentAddress().split("/");
  if (areas.includes(area) && below.length === 0) return null;
  const hasList = areas.includes(area) && area !== "play";
  return hasList ? h("a", { href: "#/" + area }, `Go to the ${area}`) : h("a", { href: "#/" }, "Go to the start");
}

/** @param {AbortSignal} signal */
async function draw(signal) {
  if (!home) areas = await offered();
  const address = currentAddress();
  fill(nav, areas.map((area) => h("a", { href: "#/" + area, "aria-current": address.startsWith(area) && "page" }, words(area))));
  for (const [pattern, page] of routes) {
    const parts = pattern.exec(address);
    if (parts) return page(signal, ...parts.slice(1).map(decodeURIComponent));
  }
  return [heading("No such page"), empty("Nothing is at this address", wayBack())];
}

async function show() {
  if (location.hash.startsWith("#token=")) {
    token.set(location.hash.slice("#token=".length));
    history.replaceState(null, "", "#/");
  }
  showing.abort();
  const { signal } = showing = new AbortController();
  // A quick page replaces the last one with no flash between them.
  const slow = setTimeout(() => signal.aborted || fill(main, loading()), 150);
  const content = await draw(signal).catch((error) =>
    isRefusal(error, 401, 403)
      ? tokenForm(error.message, show)
      : [heading("This page could not be loaded"), problem(error), h("div", "tools", button("Try again", show), wayBack())]
  );
  clearTimeout(slow);
  if (signal.aborted) return;
  fill(main, content);
  document.title = `${main.querySelector("h1")?.textContent} · postmortem`;
  const first = /** @type {HTMLElement | null} */ (main.querySelector("[data-focus]") ?? main.querySelector("h1"));
  scrollTo(0, 0);
  first?.focus();
}

ignoreRepeats();
addEventListener("hashchange", ({ oldURL }) => {
  if (oldURL) cameFrom = new URL(oldURL).hash || "#/";
  show();
});
show();
