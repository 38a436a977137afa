// @ts-check
// What will become of a change by hand: whether the agent, an autoscaler or an operator undoes it.

import {h} from '../dom.js';
import {notice} from '../parts.js';

/** @import {Autoscaler, KubeObject} from '../types.js' */
/** @import {TreeNode} from './tree.js' */

/** @param {KubeObject} [object] */
const controllerOf = (object) => object?.metadata.ownerReferences?.find(({controller}) => controller);

/**
 * For when the agent has no say, or has not told.
 * @param {TreeNode} node
 * @param {KubeObject|undefined} live
 * @param {string} undo
 */
function byOthers({wanted}, live, undo) {
  const owner = controllerOf(live);
  if (owner) return h('p', {}, `It belongs to ${owner.kind} ${owner.name}, whose controller may ${undo}.`);
  return wanted && !wanted.upkeep && h('p', {}, `The cluster’s agent is too old to say whether it will ${undo}.`);
}

/** @param {Autoscaler} autoscaler */
function byAutoscaler(autoscaler) {
  const {metadata: {name}, spec: {minReplicas = 1, maxReplicas}} = autoscaler;
  // Kubernetes' own autoscaler leaves a workload with no replicas alone. One that runs it, such as KEDA, does not.
  const restsAtZero = minReplicas > 0 && !controllerOf(autoscaler);
  return notice('warn', 'An autoscaler will override this', `HorizontalPodAutoscaler ${name} chooses the count, from ${minReplicas} to ${maxReplicas}.`,
    restsAtZero && 'Only 0 stays: it turns the autoscaler off until you scale up again.');
}

/**
 * @param {TreeNode} node
 * @param {KubeObject} live
 * @param {Autoscaler[]} [autoscalers] Those of its namespace, if they could be read.
 */
export function afterScaling(node, live, autoscalers) {
  const autoscaler = autoscalers?.find(({spec: {scaleTargetRef: target}}) => target.kind === node.kind && target.name === node.name);
  if (autoscaler) return byAutoscaler(autoscaler);
  const {repairs, replicas, replicasWithheld, autoscaled} = node.wanted?.upkeep ?? {};
  if (autoscaled) return notice('warn', 'An autoscaler will override this', 'The app has one that chooses the count.');
  const unread = !autoscalers && h('p', {}, 'The namespace’s autoscalers cannot be read. If one targets this, it chooses the count instead.');
  const wantedCount = replicasWithheld ? 'the manifest’s' : replicas;
  if (wantedCount === undefined) return [byOthers(node, live, 'put the count back'), unread];
  return [
    repairs
      ? notice('warn', 'The agent will undo this', `The app heals itself, and will put the count back to ${wantedCount}. To change it for good, change it in git.`)
      : h('p', {}, `With any count but ${wantedCount} the app shows as drifted, until its next sync or release puts that back.`),
    unread,
  ];
}

/**
 * @param {TreeNode} node
 * @param {KubeObject} live
 */
export function afterRestarting({wanted}, live) {
  const {repairs, restartedAt} = wanted?.upkeep ?? {};
  const sets = 'The app’s manifest sets the annotation kubectl.kubernetes.io/restartedAt';
  if (restartedAt && repairs) return notice('warn', 'The agent will undo this', `${sets}, and the app heals itself. The old pods may stay.`);
  return [
    live.spec?.updateStrategy?.type === 'OnDelete'
      ? notice('warn', 'No pod will be replaced', 'Its update strategy is OnDelete, so each pod stays until someone deletes it.')
      : h('p', {}, 'Its pods are replaced, as its update strategy says.'),
    restartedAt && h('p', {}, `${sets}, so the app shows as drifted until its next sync or release.`),
  ];
}

/** @param {TreeNode} node */
export function afterDeleting(node) {
  const upkeep = node.wanted?.upkeep;
  if (!upkeep) return byOthers(node, node.live, 'make a new one');
  return upkeep.repairs
    ? notice('warn', 'The agent will make a new one', 'The app heals itself. Any data in this one is lost all the same.')
    : h('p', {}, 'The agent will not make a new one by itself, and any data in this one is lost.');
}
