// @ts-check
// Times such as "17s ago", which keep up with the clock though nothing else changes.

import {h} from './dom.js';
import {duration} from './text.js';

const tickMs = 1000;

/**
 * @param {string} time
 * @param {string} [sense]
 */
const words = (time, sense) => `${duration((Date.now() - Date.parse(time)) * (sense === 'ago' ? 1 : -1))} ${sense}`;

/**
 * @param {string} time
 * @param {'ago'|'left'} sense
 */
const relative = (time, sense) => h('time', {datetime: time, title: new Date(time).toLocaleString(), 'data-sense': sense}, words(time, sense));

/** @param {string} [time] */
export const ago = (time) => time && relative(time, 'ago');

/** @param {string} [time] */
export const left = (time) => time && relative(time, 'left');

export function startClock() {
  setInterval(() => {
    for (const {dateTime, dataset, firstChild} of document.querySelectorAll('time')) {
      const now = words(dateTime, dataset.sense);
      if (firstChild && firstChild.nodeValue !== now) firstChild.nodeValue = now;
    }
  }, tickMs);
}
