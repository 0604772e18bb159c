// Says in plain sentences why a case got its score, under the rules that graded it.

import { count } from "./dom.js";
import { isAboutTheVerdict } from "./remarks.js";
import { figures, ruleSet } from "./scoring.js";

/** Gives undefined if that is not known. @type {(graded: Omit<Graded, "nameOf">) => boolean | undefined} */
export function isVerdictRight({ report, truth, rules, submission }) {
  if (report.right_verdict !== undefined) return report.right_verdict;
  if (report.penalties.some(isAboutTheVerdict)) return false;
  if (rules === "RULES_STRICT") return true;
  // Every classic task's host is compromised.
  const actual = truth?.verdict ?? (rules === "RULES_CLASSIC" ? "VERDICT_COMPROMISED" : undefined);
  return actual && submission ? (actual === "VERDICT_CLEAN") === (submission.verdict === "VERDICT_CLEAN") : undefined;
}

/** @param {Grade} report */
const askedFor = (report) => Object.values(report.breakdown).filter((node) => !node.is_honeypot);

/** @type {(graded: Graded) => string} */
function whyNothing({ report, submission }) {
  const isClean = submission?.verdict === "VERDICT_CLEAN" || askedFor(report).some((node) => node.stage === "explanation");
  if (askedFor(report).some((node) => node.matched)) return "the look-alikes that the case blamed cost more than its facts earned.";
  if (isClean) {
    return "a clean case must name what explains the alert, such as the file, who changed it and when. No pivot proved any of that.";
  }
  if (report.findings !== undefined) return "a verdict alone earns nothing. No pivot proved a fact, and the plan closed no foothold.";
  return "a verdict alone earns nothing, and no pivot proved a fact.";
}

/** @type {Record<string, string>} */
const costOfWrongVerdict = {
  RULES_CLASSIC: "The classic rules do not count that.",
  RULES_STRICT: "A wrong verdict scores 0.",
  RULES_BALANCED: `That divides the score by ${figures.balanced.wrongVerdictDivisor}.`,
  site: "A wrong verdict scores 0.",
};

/** @type {(graded: Graded) => string} */
export function verdictSentence(graded) {
  const { report, submission, ranOut } = graded;
  if (ranOut) return "The budget ran out before a case was submitted, so there is no verdict and the score is 0.";
  const isRight = isVerdictRight(graded);
  if (isRight === undefined) return "";
  if (isRight) return report.score > 0 ? "The verdict was right." : `The verdict was right, but ${whyNothing(graded)}`;
  const said = submission?.verdict === "VERDICT_CLEAN" ? "clean" : "compromised";
  const wrong = "The verdict was wrong" + (submission ? `: the case said ${said}.` : ".");
  return `${wrong} ${costOfWrongVerdict[ruleSet(graded)] ?? ""}`.trim();
}

/** @param {Graded} graded */
export function factsSentence({ report, ranOut }) {
  if (ranOut) return "";
  const facts = askedFor(report);
  const blamed = Object.keys(report.breakdown).length - facts.length;
  const proved = `The case proves ${facts.filter((node) => node.matched).length} of ${count(facts.length, "fact")}`;
  return blamed > 0 ? `${proved}, and blames ${count(blamed, "harmless look-alike")}.` : `${proved}.`;
}
