// How each rule set makes a score. A test measures every figure here on the grader itself.

export const figures = {
  lookAlikePenalty: 0.4,
  classic: { brokenChainDivisor: 2, bonus: 0.1, bonusNeedsPercentLeft: 40 },
  balanced: { recallWeight: 2, lookAlikeCost: 3, wrongVerdictDivisor: 4 },
  site: { findingsPercent: 50, containmentPercent: 25, evictionPercent: 25, cleanSiteRemedyDivisor: 2 },
};

const { lookAlikePenalty, classic, balanced, site } = figures;

/** @type {Record<string, string>} */
const explanations = {
  RULES_CLASSIC: "The classic rules add up the points of the facts proved, and ignore wrong pivots and the verdict. " +
    `A fact proved without the one that leads to it divides the total by ${classic.brokenChainDivisor}, ` +
    `and each look-alike takes off ${lookAlikePenalty}. ` +
    `A score above 0 gains up to ${classic.bonus} if ${classic.bonusNeedsPercentLeft}% of the budget is left.`,
  RULES_STRICT: "The strict rules add up the points of the facts proved, multiply them by the share of pivots that were right, " +
    `and take off ${lookAlikePenalty} for each look-alike. A wrong verdict scores 0.`,
  RULES_BALANCED: "The balanced rules combine recall (how much of the story was proved) with precision (how much of the case was right), " +
    `and recall counts ${balanced.recallWeight} times as much. Blaming harmless work counts as ${balanced.lookAlikeCost} wrong pivots. ` +
    `A wrong verdict divides the score by ${balanced.wrongVerdictDivisor}.`,
  site: `On a compromised site, ${site.findingsPercent}% of the score is for the findings (the recall and precision of the pivots), ` +
    `${site.containmentPercent}% for containment (the share of footholds closed, less for each needless or harmful remedy) ` +
    `and ${site.evictionPercent}% for eviction (every foothold closed, and no harm done). ` +
    `On a clean site the score is the findings, divided by ${site.cleanSiteRemedyDivisor} if there is any remedy. A wrong verdict scores 0.`,
};

/** A site is played under the balanced rules, but has a score of its own. @type {(graded: Graded) => string} */
export function ruleSet({ report, rules = "" }) {
  return rules === "RULES_BALANCED" && report.findings !== undefined ? "site" : rules;
}

/** Rules that are not known here get no explanation. @type {(graded: Graded) => string} */
export const howItIsScored = (graded) => explanations[ruleSet(graded)] ?? "";
