// Says in plain sentences why a case got its score, under the rules that graded it.

import { count } from "./dom.js";
import { plain } from "./steps.js";

/** @type {Record<string, string>} */
const scoring = {
  classic: "The classic rules add up the points of the facts proved, and ignore wrong pivots and the verdict. " +
    "A fact proved without the one that leads to it halves the total, and each look-alike takes off 0.4. " +
    "A score above 0 gains up to 0.1 if 40% of the budget is left.",
  strict: "The strict rules add up the points of the facts proved, multiply them by the share of pivots that were right, " +
    "and take off 0.4 for each look-alike. A wrong verdict scores 0.",
  balanced: "The balanced rules combine recall (how much of the story was proved) with precision (how much of the case was right), " +
    "and recall counts twice. Blaming harmless work counts as three wrong pivots. A wrong verdict divides the score by 4.",
  site: "On a compromised site, half of the score is for the findings (the recall and precision of the pivots), " +
    "a quarter for containment (the share of footholds closed, less for each needless or harmful remedy) and a quarter for eviction " +
    "(every foothold closed, and no harm done). On a clean site the score is the findings, halved by any remedy. A wrong verdict scores 0.",
};

/** A report alone does not tell the classic rules from the strict. @type {(report: Grade, rules?: string) => string} */
function ruleSet(report, rules) {
  if (report.findings !== undefined) return "site";
  if (report.recall !== undefined) return "balanced";
  return { RULES_CLASSIC: "classic", RULES_STRICT: "strict" }[rules ?? ""] ?? "";
}

/** @type {(graded: Graded) => string} */
export const howItIsScored = ({ report, rules }) => scoring[ruleSet(report, rules)] ?? "";

/** @param {Grade} report */
export const ranOut = (report) => report.verdict.startsWith("The budget ran out");

/** @param {string} penalty */
const isAboutTheVerdict = (penalty) => penalty.startsWith("The verdict is wrong");

/** Gives undefined if that is not known. @type {(graded: Omit<Graded, "nameOf">) => boolean | undefined} */
export function isVerdictRight({ report, truth, rules, submission }) {
  if (report.right_verdict !== undefined) return report.right_verdict;
  if (report.penalties.some(isAboutTheVerdict)) return false;
  if (ruleSet(report, rules) === "strict") return true;
  // Every classic task's host is compromised.
  const actual = truth?.verdict ?? (rules === "RULES_CLASSIC" ? "VERDICT_COMPROMISED" : undefined);
  return actual && submission ? (actual === "VERDICT_CLEAN") === (submission.verdict === "VERDICT_CLEAN") : undefined;
}

/** @param {Grade} report */
const factsOf = (report) => Object.values(report.breakdown).filter((node) => !node.is_honeypot);

/** @type {(graded: Graded) => string} */
function whyNothing({ report, submission }) {
  const isClean = submission?.verdict === "VERDICT_CLEAN" || factsOf(report).some((node) => node.stage === "explanation");
  if (factsOf(report).some((node) => node.matched)) return "the look-alikes that the case blamed cost more than its facts earned.";
  if (isClean) {
    return "a clean case must name what explains the alert, such as the file, who changed it and when. No pivot proved any of that.";
  }
  if (report.findings !== undefined) return "a verdict alone earns nothing. No pivot proved a fact, and the plan closed no foothold.";
  return "a verdict alone earns nothing, and no pivot proved a fact.";
}

/** @type {(graded: Graded) => string} */
export function verdictSentence(graded) {
  const { report, rules, submission } = graded;
  if (ranOut(report)) return "The budget ran out before a case was submitted, so there is no verdict and the score is 0.";
  const isRight = isVerdictRight(graded);
  if (isRight === undefined) return "";
  if (isRight) return report.score > 0 ? "The verdict was right." : `The verdict was right, but ${whyNothing(graded)}`;
  const said = submission?.verdict === "VERDICT_CLEAN" ? "clean" : "compromised";
  const wrong = "The verdict was wrong" + (submission ? `: the case said ${said}.` : ".");
  if (!report.penalties.some(isAboutTheVerdict)) return `${wrong} The classic rules do not count that.`;
  return ruleSet(report, rules) === "balanced" ? `${wrong} That divides the score by 4.` : `${wrong} A wrong verdict scores 0.`;
}

/** @param {Grade} report */
export function factsSentence(report) {
  if (ranOut(report)) return "";
  const facts = factsOf(report);
  const blamed = Object.keys(report.breakdown).length - facts.length;
  const proved = `The case proves ${facts.filter((node) => node.matched).length} of ${count(facts.length, "fact")}`;
  return blamed > 0 ? `${proved}, and blames ${count(blamed, "harmless look-alike")}.` : `${proved}.`;
}

/** The grader's own sentences are fixed by each task's version, so they are put into plainer words here. @type {(graded: Graded) => string[]} */
export function remarks({ report, nameOf, submission }) {
  /** @param {string} place */
  const remedyAt = (place) => {
    const remedy = submission?.remedies?.[Number(place)];
    return remedy ? `${plain(remedy.verb).toLowerCase()} ${remedy.target}` : `number ${Number(place) + 1}`;
  };
  /** @param {string} remark */
  const reword = (remark) =>
    remark
      .replace(
        /^Node (.+) was matched without its prerequisite (.+): /,
        (_, effect, cause) => `“${nameOf(effect)}” was proved without “${nameOf(cause)}”, which leads to it: `,
      )
      .replace(/^Honeypot (.+) was submitted as evidence/, (_, id) => `“${nameOf(id)}” is harmless, but was submitted as evidence`)
      .replace(/^1 (.*?)\(s\)(.*)/, (_, noun, rest) => `1 ${noun}${inTheSingular(rest)}`)
      .replace("remedy(s)", "remedies")
      .replace("(s)", "s")
      .replace(/ See remedies\[([\d ]+)\]\.$/, (_, places) => ` See: ${places.split(" ").map(remedyAt).join("; ")}.`);
  return [...report.penalties.filter((penalty) => !isAboutTheVerdict(penalty)), ...report.bonuses].map(reword);
}

/** @param {string} text */
const inTheSingular = (text) =>
  text.replace(" match ", " matches ").replace(" cite ", " cites ").replace(" were ", " was ").replace(": each ", ": it ");
