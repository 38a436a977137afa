// @ts-check
// Kubernetes' own API, through the proxy.

import {Failure, failed, linesOf, path, repeat, request, send} from '../api.js';

/** @import {Reading} from '../api.js' */
/** @import {KubeObject} from '../types.js' */
/** @typedef {{group?: string, version?: string, resource: string, namespace?: string, name?: string}} Locator */

const pageSize = '500';
const rewatchMs = 2000;

/**
 * Returns the address of an object or, with no name, of a list.
 * @param {string} cluster
 * @param {Locator} locator
 */
export const kubeURL = (cluster, {group, version = '', resource, namespace, name}) =>
  path`/clusters/${cluster}` + (group ? path`/apis/${group}/${version}` : path`/api/${version}`) +
  (namespace ? path`/namespaces/${namespace}` : '') + path`/${resource}` + (name ? path`/${name}` : '');

/**
 * Lists, then watches; and lists again whenever the watch ends.
 * @template {KubeObject} T
 * @param {string} url
 * @param {Record<string, string>} selectors
 * @param {AbortSignal} signal
 * @param {(reading: Reading<T[]>) => void} show
 */
export function followList(url, selectors, signal, show) {
  /** @type {Reading<T[]>} */
  let reading = {};
  /** @param {Record<string, string>} query */
  const asking = (query) => `${url}?${new URLSearchParams({...selectors, ...query})}`;
  repeat(signal, rewatchMs, async () => {
    /** @type {Map<string, T>} */
    const objects = new Map();
    /** @type {{items: T[], metadata: {continue?: string, resourceVersion: string}}|undefined} */
    let page;
    do {
      page = /** @type {NonNullable<typeof page>} */ (await request(asking({limit: pageSize, continue: page?.metadata.continue ?? ''}), {signal}));
      for (const object of page.items) objects.set(object.metadata.uid, object);
    } while (page.metadata.continue);
    show(reading = {data: [...objects.values()]});

    for await (const lines of linesOf(await send(asking({watch: 'true', resourceVersion: page.metadata.resourceVersion}), {signal}))) {
      for (const {type, object} of lines.filter(Boolean).map((line) => JSON.parse(line))) {
        if (type === 'ERROR' && object.code === 410) return;
        if (type === 'ERROR') throw new Failure(object.code, object.message);
        if (type === 'DELETED') objects.delete(object.metadata.uid);
        else objects.set(object.metadata.uid, object);
      }
      show(reading = {data: [...objects.values()]});
    }
  }, (failure) => show(reading = failed(reading, failure)));
}
