// @ts-check
// The live tree of an app's resources, beside the one that is chosen.

import {path, poll} from '../api.js';
import {h, render, replace} from '../dom.js';
import {button, empty, explain, shown} from '../parts.js';
import {onAddress, param, slot, withParams} from '../router.js';
import {mark} from '../states.js';
import {followList, kubeURL} from './kube.js';
import {showResource} from './resource.js';
import {holdStill, steady} from './steady.js';
import {buildTree, collectionsFor, keyOf} from './tree.js';

/** @import {Reading} from '../api.js' */
/** @import {AppObject, KubeObject} from '../types.js' */
/** @import {Subject} from './resource.js' */
/** @import {Collection, TreeNode} from './tree.js' */

const refreshMs = 3000;
/** The tree first appears with its pods, so that they are in their places. It waits this long for them at most. */
const patienceMs = 2000;

/**
 * @param {TreeNode} node
 * @param {boolean} chosen
 * @param {() => void} onclick
 */
const treeItem = (node, chosen, onclick) => h('li', {key: node.key},
  h('a', {key: node.key, href: withParams({object: node.key}), 'aria-current': chosen && 'true', style: `--depth: ${node.depth}`, onclick},
    mark(node.state), h('span', {class: 'what'}, h('span', {class: 'kind'}, node.kind), ' ', h('b', {}, node.name)),
    h('span', {class: 'dim note', title: node.note}, node.note)));

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {Omit<Subject, 'node'>} owner
 */
export function showResources(root, signal, owner) {
  const {cluster, app, news} = owner;
  const [trouble, tree] = [h('div', {class: 'trouble'}), h('ul', {class: 'tree card', 'aria-label': 'Resources'})];
  const side = h('section', {class: 'card resource', tabindex: -1, 'aria-label': 'The chosen resource'});
  const both = h('div', {class: 'resources'}, tree, side);
  root.append(trouble, both);
  const [following, panel] = [slot(signal), slot(signal)];
  /** @type {Reading<{objects: AppObject[]}>} */
  let wanted = {};
  /** @type {Map<string, Reading<KubeObject[]> & {collection: Collection}>} */
  let lists = new Map();
  /** @type {Subject|undefined} */
  let subject;
  let [appeared, impatient] = [false, false];
  /** @type {ReturnType<typeof showResource>} */
  let redrawPanel;
  /** @type {ReturnType<typeof steady<TreeNode>>} */
  const rows = steady(tree, signal, () => draw());

  // On a narrow screen the resource is under the tree, and so out of sight.
  const reveal = () => {
    if (both.hidden || side.offsetLeft !== tree.offsetLeft) return;
    side.scrollIntoView();
    side.focus({preventScroll: true});
  };
  /** @param {TreeNode} [chosen] */
  const drawPanel = (chosen) => {
    panel(chosen ? `${chosen.key} ${chosen.resource} ${chosen.kind === 'Pod' && chosen.live?.metadata.uid}` : '', (running) => {
      const content = h('div', {class: 'stack'});
      replace(side, content);
      subject = chosen && {...owner, node: chosen};
      if (subject) redrawPanel = showResource(content, running, subject);
      else content.append(empty('This resource is not in the tree', 'It may have been replaced. Choose another.'));
    });
    if (!subject || !chosen) return;
    const said = subject.node.note;
    subject.node = chosen;
    if (chosen.note !== said) redrawPanel?.();
  };
  /**
   * @param {TreeNode[]} nodes
   * @param {TreeNode} [chosen]
   */
  const drawTree = (nodes, chosen) => {
    const {inPlace, late, gone} = rows.arrange(nodes);
    /** @type {(node: TreeNode, depth: number) => HTMLElement} */
    const item = (node, depth) => treeItem({...node, depth, ...gone.has(node) && {state: 'Removing', note: 'Gone'}}, node === chosen, reveal);
    render(tree, inPlace.map((node) => item(node, node.depth)),
      late.length + gone.size > 0 && h('li', {key: 'late', class: 'late dim'}, 'Changed meanwhile', button('Put in order', rows.settle)),
      late.map((node) => item(node, 0)));
  };
  const draw = () => {
    const ready = appeared || impatient || [...lists.values()].every(({data, failure}) => data || failure);
    const known = ready ? wanted : {};
    const nodes = buildTree(known.data?.objects ?? [], [...lists.values()].map(({collection, data = []}) => ({collection, objects: data})));
    const key = param('object');
    const chosen = key ? nodes.find((node) => node.key === key) : nodes[0];
    const refusal = !wanted.failure && [...lists.values()].find(({failure}) => failure)?.failure;
    holdStill(both, () => render(trouble,
      shown(known, () => nodes.length === 0 && empty('No resources', 'The agent has rendered nothing for this app.')), refusal && explain(refusal)));
    both.hidden = nodes.length === 0;
    drawTree(nodes, chosen);
    drawPanel(chosen);
    if (!appeared && key) reveal();
    appeared ||= nodes.length > 0;
  };
  /** @param {Collection[]} collections */
  const follow = (collections) => following(collections.map(keyOf).join(), (running) => {
    lists = new Map(collections.map((collection) => [keyOf(collection), lists.get(keyOf(collection)) ?? {collection}]));
    for (const collection of collections) {
      followList(kubeURL(cluster, collection), {}, running, (list) => {
        lists.set(keyOf(collection), {...list, collection});
        draw();
      });
    }
  });
  onAddress(signal, draw);
  draw();
  setTimeout(() => {
    impatient = true;
    if (!signal.aborted) draw();
  }, patienceMs);
  poll(path`/clusters/${cluster}/apps/${app}/objects`, signal, refreshMs, (/** @type {typeof wanted} */ reading) => {
    wanted = reading;
    follow(collectionsFor(reading.data?.objects ?? []));
    draw();
  }, news);
}
