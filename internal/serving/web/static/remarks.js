// The grader's penalties and bonuses, in plainer words. Its own sentences are fixed by each task's version, and a report has
// no field for what they say. A sentence that is not known here is shown as it is. A test holds these to the grader's source.

import { remedyInWords } from "./steps.js";

/** @param {string} penalty */
export const isAboutTheVerdict = (penalty) => penalty.startsWith("The verdict is wrong");

/** @param {string} text */
const inTheSingular = (text) =>
  text.replace(" match ", " matches ").replace(" cite ", " cites ").replace(" were ", " was ").replace(": each ", ": it ");

/** @type {(graded: Graded) => string[]} */
export function remarks({ report, nameOf, submission }) {
  /** @param {string} place */
  const remedyAt = (place) => {
    const remedy = submission?.remedies?.[Number(place)];
    return remedy ? remedyInWords(remedy) : `number ${Number(place) + 1}`;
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
