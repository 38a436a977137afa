// @ts-check
// Numbers, times and names in words.

/** @param {number} number */
export const count = (number) => number.toLocaleString('en');

/**
 * @param {number} number
 * @param {string} noun
 */
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;

/** @param {string} [commit] */
export const short = (commit = '') => commit.slice(0, 7);

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  if (seconds < 90) return `${seconds}s`;
  if (seconds < 90 * 60) return `${Math.round(seconds / 60)}m`;
  return seconds < 48 * 3600 ? `${Math.round(seconds / 3600)}h` : `${Math.round(seconds / 86400)}d`;
}

/** @param {{file?: string, line?: number}} place */
export const position = ({file = '', line}) => (line ? `${file}:${line}` : file);

/**
 * Turns "AwaitingApproval" into "Awaiting approval".
 * @param {string} name
 */
export const spaced = (name) => name.replace(/(?<=[a-z])[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`);

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
