// Scores and shares, spelled as the command line spells them.

/** Go rounds a value that lies exactly halfway to the even digit, and toFixed does not. @type {(value: number, digits: number) => string} */
function fixed(value, digits) {
  const isHalfway = Math.abs(value * 2 ** (digits + 1)) % 2 === 1;
  return (isHalfway ? 2 * Math.round(value * 10 ** digits / 2) / 10 ** digits : value).toFixed(digits);
}

/** @param {number} value */
export const decimal = (value) => fixed(value, 3);

/** @param {number} value */
export const signed = (value) => (value > 0 ? "+" : "") + decimal(value);

/** @param {number} share */
export const percent = (share) => fixed(100 * share, 0) + "%";

/** @type {<T>(items: T[], value: (item: T) => number) => number} */
export const sum = (items, value) => items.reduce((total, item) => total + value(item), 0);
