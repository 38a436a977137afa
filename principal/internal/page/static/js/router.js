// @ts-check
// The address is the page's state: the path picks a view, and the query holds its search, filters and tabs.

import {path} from './api.js';

export const ROOT = '/ui/';

const changes = new EventTarget();

/** @param {string} cluster */
export const clusterLink = (cluster) => ROOT + path`clusters/${cluster}`;

/**
 * @param {string} cluster
 * @param {string} app
 */
export const appLink = (cluster, app) => ROOT + path`clusters/${cluster}/apps/${app}`;

/** @param {Record<string, string>} filters */
export const fleetLink = (filters) => `${ROOT}?${new URLSearchParams(filters)}`;

/** @param {string} name */
export const param = (name) => new URLSearchParams(location.search).get(name) ?? '';

/**
 * Returns this address with some parameters changed. An empty value takes one away.
 * @param {Record<string, string>} changed
 */
export function withParams(changed) {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changed)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  return url.pathname + url.search;
}

/** @param {string} address */
function go(address) {
  // The project that was chosen stays so from one view to the next.
  const url = new URL(address, location.href);
  if (param('project') && !url.searchParams.has('project')) url.searchParams.set('project', param('project'));
  history.pushState(null, '', url.pathname + url.search);
  changes.dispatchEvent(new Event('change'));
}

/**
 * Changes parameters without adding a step to the history.
 * @param {Record<string, string>} changed
 */
export function setParams(changed) {
  history.replaceState(null, '', withParams(changed));
  changes.dispatchEvent(new Event('change'));
}

/**
 * @param {AbortSignal} signal
 * @param {() => void} listener
 */
export function onAddress(signal, listener) {
  changes.addEventListener('change', listener, {signal});
}

/** Makes links within the page change the view without loading the page again. */
export function followLinks() {
  addEventListener('popstate', () => changes.dispatchEvent(new Event('change')));
  addEventListener('click', (event) => {
    const address = event.target instanceof Element && event.target.closest('a')?.getAttribute('href');
    if (address && address.startsWith(ROOT) && !(event.ctrlKey || event.metaKey || event.shiftKey || event.altKey)) {
      event.preventDefault();
      go(address);
    }
  });
}

/**
 * Keeps one part of the page running for as long as its key stays the same.
 * @param {AbortSignal} outer
 * @returns {(key: string, start: (signal: AbortSignal) => void) => void}
 */
export function slot(outer) {
  let running = new AbortController();
  /** @type {string|undefined} */
  let current;
  return (key, start) => {
    if (key === current) return;
    running.abort();
    running = new AbortController();
    current = key;
    start(AbortSignal.any([outer, running.signal]));
  };
}
