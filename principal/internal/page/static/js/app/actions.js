// @ts-check
// Restart, scale and delete: the same requests that kubectl makes, each on the very object that was seen.

import {Failure, request, send} from '../api.js';
import {confirm, refuse} from '../confirm.js';
import {h} from '../dom.js';
import {button, explain} from '../parts.js';
import {plural} from '../text.js';
import {kubeURL} from './kube.js';
import {afterDeleting, afterRestarting, afterScaling} from './undoing.js';

/** @import {Autoscaler, KubeObject} from '../types.js' */
/** @import {Subject} from './resource.js' */

/** @typedef {Subject & {uid: string, url: string, what: string}} Seen */

const restartable = ['Deployment', 'StatefulSet', 'DaemonSet'];
const scalable = ['Deployment', 'StatefulSet'];
/** A controller may write the object's status between a read and the patch that rests on it. */
const patchTries = 5;

/**
 * Reads the object, and refuses a namesake.
 * @param {Seen} seen
 */
async function read({url, uid, what}) {
  /** @type {KubeObject} */
  const live = await request(url);
  if (live.metadata.uid !== uid) throw new Failure(409, `${what} was deleted and made again since you looked at it.`);
  return live;
}

/**
 * Patches the spec only if the check passes for exactly the version that is patched.
 * @param {Seen} seen
 * @param {string} subresource
 * @param {object} spec
 * @param {(live: KubeObject) => void} check Throws to refuse.
 */
async function patch(seen, subresource, spec, check) {
  for (let tries = 1; ; tries++) {
    const live = await read(seen);
    check(live);
    const body = {metadata: {resourceVersion: live.metadata.resourceVersion}, spec};
    try {
      return await send(`${seen.url}${subresource}?fieldManager=hubward-page`, {method: 'PATCH', type: 'application/merge-patch+json', body});
    } catch (error) {
      if (Failure.of(error).code !== 409 || tries === patchTries) throw error;
    }
  }
}

/** @param {Seen} seen */
async function restart(seen) {
  const {cluster, node, what} = seen;
  /** @param {KubeObject} live */
  const check = ({spec}) => {
    if (spec?.paused) throw new Failure(409, `${what} is paused, so no pod would be replaced. Run kubectl rollout resume first.`);
  };
  const live = await read(seen);
  check(live);
  confirm({
    title: `Restart ${what} on ${cluster}?`, verb: 'Restart', body: afterRestarting(node, live),
    act: async () => {
      await patch(seen, '', {template: {metadata: {annotations: {'kubectl.kubernetes.io/restartedAt': new Date().toISOString()}}}}, check);
      return `Asked ${what} to restart.`;
    },
  });
}

/** @param {Seen} seen */
async function scale(seen) {
  const {cluster, node, what} = seen;
  /** @type {Promise<{items: Autoscaler[]}>} */
  const listing = request(kubeURL(cluster, {group: 'autoscaling', version: 'v1', resource: 'horizontalpodautoscalers', namespace: node.namespace}));
  const [live, autoscalers] = await Promise.all([read(seen), listing.then(({items}) => items, () => undefined)]);
  const shown = live.spec?.replicas ?? 0;
  const replicas = h('input', {type: 'number', min: 0, required: true, value: shown});
  confirm({
    title: `Scale ${what} on ${cluster}?`, verb: 'Scale',
    body: [afterScaling(node, live, autoscalers), h('label', {}, `Replicas, from ${shown} to`, replicas)],
    act: async () => {
      const asked = replicas.valueAsNumber;
      await patch(seen, '/scale', {replicas: asked}, ({spec}) => {
        if ((spec?.replicas ?? 0) !== shown) throw new Failure(409, `${what} has been scaled from ${shown} to ${spec?.replicas ?? 0} since you looked at it.`);
      });
      return `Asked for ${plural(asked, 'replica')} of ${what}.`;
    },
  });
}

/** @param {Seen} seen */
async function remove({cluster, news, node, what, url, uid}) {
  confirm({
    title: `Delete ${what} on ${cluster}?`, verb: 'Delete', danger: true,
    body: [h('p', {}, 'It goes with all that it owns, and no deletion guard applies.'), afterDeleting(node)],
    act: async () => {
      await send(url, {method: 'DELETE', body: {preconditions: {uid}, propagationPolicy: 'Background'}});
      news.dispatchEvent(new Event('change'));
      return `${what} is being deleted.`;
    },
  });
}

/**
 * @param {Subject} subject
 * @param {string} uid That of the object that the person is looking at.
 */
export function actionsFor(subject, uid) {
  const {cluster, denied, node: {group, kind, name}} = subject;
  const patchable = group === 'apps' && !denied.includes('patch');
  const what = `${kind} ${name}`;
  /**
   * @param {string} verb
   * @param {(seen: Seen) => Promise<void>} ask
   * @param {'danger'} [style]
   */
  const offer = (verb, ask, style) => button(`${verb}…`, () => ask({...subject, uid, what, url: kubeURL(cluster, subject.node)})
    .catch((error) => refuse(`Cannot ${verb.toLowerCase()} ${what}`, explain(Failure.of(error)))), style);
  return [
    patchable && restartable.includes(kind) && offer('Restart', restart),
    patchable && scalable.includes(kind) && offer('Scale', scale),
    !denied.includes('delete') && offer('Delete', remove, 'danger'),
  ];
}
