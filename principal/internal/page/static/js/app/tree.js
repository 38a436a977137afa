// @ts-check
// Hangs the objects that controllers have made under those that an app wants, by their owner references.

import {plural} from '../text.js';

/** @import {AppObject, KubeObject, ObjectRef} from '../types.js' */

/**
 * @typedef {{group: string, version: string, kind: string, resource: string}} Kind
 * @typedef {Kind & {namespace: string}} Collection
 * @typedef {ObjectRef & {resource: string, key: string, depth: number, state: string, note: string, wanted?: AppObject, live?: KubeObject}} TreeNode
 */

/** @type {Kind[]} */
const workloads = [
  {group: 'apps', version: 'v1', kind: 'Deployment', resource: 'deployments'},
  {group: 'apps', version: 'v1', kind: 'StatefulSet', resource: 'statefulsets'},
  {group: 'apps', version: 'v1', kind: 'DaemonSet', resource: 'daemonsets'},
  {group: 'apps', version: 'v1', kind: 'ReplicaSet', resource: 'replicasets'},
  {group: 'batch', version: 'v1', kind: 'Job', resource: 'jobs'},
  {group: '', version: 'v1', kind: 'Pod', resource: 'pods'},
];

const makes = new Map([
  ['Deployment', ['ReplicaSet', 'Pod']], ['CronJob', ['Job', 'Pod']],
  ['StatefulSet', ['Pod']], ['DaemonSet', ['Pod']], ['ReplicaSet', ['Pod']], ['Job', ['Pod']], ['Pod', []],
]);

/** @param {{group?: string, kind: string, namespace?: string, name?: string}} object */
export const keyOf = ({group = '', kind, namespace = '', name = ''}) => [group, kind, namespace, name].join('/');

/**
 * Returns the lists to follow for an app's objects. A custom resource may make any workload.
 * @param {AppObject[]} objects
 * @returns {Collection[]}
 */
export function collectionsFor(objects) {
  const all = objects.flatMap(({group = '', kind, namespace}) => {
    const custom = group.includes('.') && !group.endsWith('.k8s.io');
    const made = makes.get(kind);
    const kinds = workloads.filter((workload) => custom || (made && [kind, ...made].includes(workload.kind)));
    return namespace ? kinds.map((workload) => ({...workload, namespace})) : [];
  });
  return [...new Map(all.map((collection) => [keyOf(collection), collection])).values()];
}

/**
 * @param {KubeObject} pod
 * @returns {[string, string]}
 */
function podCondition({status = {}}) {
  const containers = [...status.initContainerStatuses ?? [], ...status.containerStatuses ?? []];
  const restarts = containers.reduce((sum, container) => sum + container.restartCount, 0);
  const stuck = containers.map(({state}) => state?.waiting?.reason ?? (state?.terminated?.exitCode ? state.terminated.reason : '')).find(Boolean);
  const note = (stuck || status.reason || status.phase || '') + (restarts ? `, ${plural(restarts, 'restart')}` : '');
  if (status.phase === 'Succeeded' || holds({status}, 'Ready')) return ['Healthy', note];
  return [status.phase === 'Failed' || /Err|BackOff|Invalid|OOM/.test(stuck ?? '') ? 'Degraded' : 'Progressing', note];
}

/**
 * @param {Pick<KubeObject, 'status'>} object
 * @param {string} type
 */
const holds = ({status}, type) => status?.conditions?.some((condition) => condition.type === type && condition.status === 'True');

/**
 * Returns a workload's state, and a few words on it.
 * @param {string} kind
 * @param {KubeObject} object
 * @returns {[string, string]}
 */
function condition(kind, object) {
  const {metadata, spec = {}, status = {}} = object;
  if (metadata.deletionTimestamp) return ['Removing', 'Terminating'];
  if (kind === 'Pod') return podCondition(object);
  if (kind === 'Job') return holds(object, 'Complete') ? ['Healthy', 'Complete'] : holds(object, 'Failed') ? ['Degraded', 'Failed'] : ['Progressing', 'Running'];
  const [ready, desired] = [status.readyReplicas ?? status.numberReady ?? 0, spec.replicas ?? status.desiredNumberScheduled ?? 0];
  return [ready >= desired ? 'Healthy' : 'Progressing', `${ready}/${desired} ready`];
}

/**
 * @param {AppObject[]} wanted
 * @param {{collection: Collection, objects: KubeObject[]}[]} lists
 * @returns {TreeNode[]} Each node before its children, and workloads first.
 */
export function buildTree(wanted, lists) {
  /** @type {Map<string, TreeNode>} */
  const live = new Map();
  for (const {collection, objects} of lists) {
    for (const object of objects) {
      const ref = {...collection, name: object.metadata.name};
      const [state, note] = condition(collection.kind, object);
      const retired = collection.kind === 'ReplicaSet' && !object.spec?.replicas && !object.status?.replicas;
      if (!retired) live.set(keyOf(ref), {...ref, key: keyOf(ref), depth: 0, state, note, live: object});
    }
  }
  const children = Map.groupBy(live.values(), (node) => {
    const owner = node.live?.metadata.ownerReferences?.[0];
    return owner && keyOf({...owner, group: owner.apiVersion.split('/').at(-2), namespace: node.namespace});
  });

  const seen = new Set(wanted.map(keyOf));
  /**
   * @param {TreeNode} node
   * @returns {TreeNode[]}
   */
  const branch = (node) => [node, ...(children.get(node.key) ?? []).filter(({key}) => !seen.has(key) && seen.add(key))
    .sort((a, b) => a.key.localeCompare(b.key)).flatMap((child) => branch({...child, depth: node.depth + 1}))];
  return wanted.toSorted((a, b) => Number(makes.has(b.kind)) - Number(makes.has(a.kind))).flatMap((object) => {
    const found = live.get(keyOf(object));
    const note = (object.health !== 'Healthy' && object.healthMessage) || found?.note || '';
    return branch({...object, key: keyOf(object), depth: 0, state: object.drifted ? 'Drifted' : object.health, note, wanted: object, live: found?.live});
  });
}
