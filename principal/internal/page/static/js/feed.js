// @ts-check
// The one watch on the fleet, which the top bar and most views share.

import {watch} from './api.js';
import {inProject} from './project.js';
import {onAddress, slot} from './router.js';

/** @import {Reading} from './api.js' */
/** @import {FleetGrid} from './types.js' */

const changes = new EventTarget();
/** @type {Reading<FleetGrid>} */
let latest = {};

/** @param {AbortSignal} signal */
export function startFeed(signal) {
  /** @param {Reading<FleetGrid>} reading */
  const show = (reading) => {
    latest = reading;
    changes.dispatchEvent(new Event('change'));
  };
  const feed = slot(signal);
  const follow = () => feed(inProject('/grid'), (running) => {
    show({});
    watch(inProject('/grid'), running, show);
  });
  onAddress(signal, follow);
  follow();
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
