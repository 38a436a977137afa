// @ts-check
// The live tree of an app's resources, beside the one that is chosen.

import {path, poll} from '../api.js';
import {h, render} from '../dom.js';
import {empty, explain, shown} from '../parts.js';
import {onAddress, param, slot, withParams} from '../router.js';
import {mark} from '../states.js';
import {followList, kubeURL} from './kube.js';
import {showResource} from './resource.js';
import {buildTree, collectionsFor, keyOf} from './tree.js';

/** @import {Reading} from '../api.js' */
/** @import {AppObject, KubeObject} from '../types.js' */
/** @import {Collection, TreeNode} from './tree.js' */

const refreshMs = 3000;

/**
 * @param {TreeNode} node
 * @param {TreeNode} [chosen]
 */
const treeItem = (node, chosen) => h('li', {},
  h('a', {href: withParams({object: node.key}), 'aria-current': node === chosen && 'true', style: `--depth: ${node.depth}`},
    mark(node.state), h('span', {class: 'kind'}, node.kind), h('b', {title: node.name}, node.name), h('span', {class: 'dim note', title: node.note}, node.note)));

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {string} cluster
 * @param {string} app
 */
export function showResources(root, signal, cluster, app) {
  const [trouble, tree, side] = [h('div', {class: 'trouble'}), h('ul', {class: 'tree card', 'aria-label': 'Resources'}), h('div')];
  const both = h('div', {class: 'resources'}, tree, side);
  root.append(trouble, both);
  const [following, panel] = [slot(signal), slot(signal)];
  /** @type {Reading<{objects: AppObject[]}>} */
  let wanted = {};
  /** @type {Map<Collection, Reading<KubeObject[]>>} */
  const lists = new Map();

  const draw = () => {
    const nodes = buildTree(wanted.data?.objects ?? [], [...lists].map(([collection, {data = []}]) => ({collection, objects: data})));
    const key = param('object');
    const chosen = key ? nodes.find((node) => node.key === key) : nodes[0];
    const refusal = !wanted.failure && [...lists.values()].find(({failure}) => failure)?.failure;
    render(trouble, shown(wanted, () => nodes.length === 0 && empty('No resources', 'The agent has rendered nothing for this app.')), refusal && explain(refusal));
    both.hidden = nodes.length === 0;
    render(tree, nodes.map((node) => treeItem(node, chosen)));
    panel(chosen ? `${chosen.key} ${chosen.resource} ${chosen.kind === 'Secret' && chosen.state} ${chosen.kind === 'Pod' && chosen.live?.metadata.uid}` : '', (running) => {
      const content = h('section', {class: 'card stack resource'});
      side.replaceChildren(content);
      if (chosen) showResource(content, running, {cluster, app, node: chosen});
      else content.append(empty('This resource is not in the tree', 'It may have been replaced. Choose another.'));
    });
  };
  onAddress(signal, draw);
  draw();
  poll(path`/clusters/${cluster}/apps/${app}/objects`, signal, refreshMs, (/** @type {typeof wanted} */ reading) => {
    wanted = reading;
    const collections = collectionsFor(reading.data?.objects ?? []);
    following(collections.map(keyOf).join(), (running) => {
      lists.clear();
      for (const collection of collections) {
        followList(kubeURL(cluster, collection), {}, running, (list) => {
          lists.set(collection, list);
          draw();
        });
      }
    });
    draw();
  });
}
