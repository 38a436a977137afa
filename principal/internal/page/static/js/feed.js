// @ts-check
// The one watch on the fleet, which the top bar and most views share.

import {watch} from './api.js';

/** @import {Reading} from './api.js' */
/** @import {FleetGrid} from './types.js' */

const changes = new EventTarget();
/** @type {Reading<FleetGrid>} */
let latest = {};

/** @param {AbortSignal} signal */
export function startFeed(signal) {
  watch('/grid', signal, (/** @type {Reading<FleetGrid>} */ reading) => {
    latest = reading;
    changes.dispatchEvent(new Event('change'));
  });
}

/**
 * Calls show now, and at each change.
 * @param {AbortSignal} signal
 * @param {(reading: Reading<FleetGrid>) => void} show
 */
export function onFleet(signal, show) {
  changes.addEventListener('change', () => show(latest), {signal});
  show(latest);
}
