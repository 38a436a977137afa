// @ts-check
// One resource: its live YAML, its difference from what is wanted, its events and its logs.

import {path, poll} from '../api.js';
import {ago} from '../clock.js';
import {h, render, replace} from '../dom.js';
import {diffLines, empty, notice, shown, table, tabs} from '../parts.js';
import {onAddress, param, slot, withParams} from '../router.js';
import {badge} from '../states.js';
import {sentence} from '../text.js';
import {actionsFor} from './actions.js';
import {followList, kubeURL} from './kube.js';
import {showLogs} from './logs.js';

/** @import {Reading} from '../api.js' */
/** @import {KubeEvent, ObjectView} from '../types.js' */
/** @import {TreeNode} from './tree.js' */

/**
 * The tree keeps the node up to date. News fires 'change' when the app's objects may have changed.
 * Denied are the verbs that the person is known to lack on the proxy.
 * @typedef {{cluster: string, app: string, news: EventTarget, denied: string[], node: TreeNode}} Subject
 */

const refreshMs = 3000;
/** Beyond this many lines, YAML is plain text. */
const colouredLines = 3000;

/** @param {string} yaml */
function yamlBlock(yaml) {
  const lines = yaml.split(/(?<=\n)/);
  return h('pre', {class: 'code', tabindex: 0, 'aria-label': 'YAML'}, lines.length > colouredLines ? yaml : lines.map((line) => {
    const [, indent, key, rest] = /^([ -]*)([\w./-]+:)(\s.*)$/s.exec(line) ?? [];
    return key ? [indent, h('span', {class: 'key'}, key), rest] : line;
  }));
}

/** @param {ObjectView} view */
function diffBlock({diff, wanted, uncompared}) {
  if (!wanted) return empty('Nothing to compare with', 'The app does not render this object now.');
  const caveat = uncompared && notice('warn', 'Masked values were not compared', sentence(uncompared));
  if (!diff) return caveat || empty('No difference', 'Every field that the app sets has its wanted value.');
  return [
    caveat, h('p', {class: 'dim'}, '− is live and + is wanted. Fields that the app does not set are left out.'),
    diffLines(diff),
  ];
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {Subject} subject
 */
function showEvents(root, signal, {cluster, node: {kind, name, namespace}}) {
  /** @param {KubeEvent} event */
  const when = (event) => event.lastTimestamp ?? event.eventTime ?? event.metadata.creationTimestamp;
  /** @param {Reading<KubeEvent[]>} reading */
  const draw = (reading) => render(root, shown(reading, (events) => (events.length === 0
    ? empty('No events', 'Kubernetes usually keeps them for an hour.')
    : table(['When', 'Reason', 'Message'], events.toSorted((a, b) => when(b).localeCompare(when(a))).map((event) => ({key: event.metadata.uid, cells: [
      ago(when(event)), event.type === 'Warning' ? badge('Warning', event.reason) : event.reason,
      [h('span', {class: 'message'}, event.message), (event.count ?? 0) > 1 && h('span', {class: 'dim'}, ` ×${event.count}`)],
    ]}))))));
  draw({});
  const fieldSelector = `involvedObject.kind=${kind},involvedObject.name=${name.replace(/[\\,=]/g, '\\$&')}`;
  // The events of an object with no namespace are kept in the default one.
  followList(kubeURL(cluster, {version: 'v1', resource: 'events', namespace: namespace || 'default'}), {fieldSelector}, signal, draw);
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {Subject} subject
 * @returns {(() => void)|void} What draws it again.
 */
export function showResource(root, signal, subject) {
  const {cluster, app, news, node} = subject;
  if (!node.resource) return root.append(empty(`The cluster does not serve the kind ${node.kind}`, 'Its CustomResourceDefinition may be missing.'));
  const [head, body] = [h('div', {class: 'stack'}), h('div')];
  root.append(head, body);
  const panes = [...node.kind === 'Pod' && node.live ? ['logs'] : [], 'YAML', ...node.wanted ? ['difference'] : [], 'events'];
  const pane = slot(signal);
  let content = h('div');
  /** @type {Reading<ObjectView>} */
  let view = {};

  const draw = () => {
    const current = panes.find((name) => name.toLowerCase() === param('pane')) ?? panes[0];
    render(head,
      h('div', {class: 'spread'},
        h('h2', {}, h('span', {class: 'dim'}, node.kind), node.name, node.namespace && h('span', {class: 'dim place'}, `in ${node.namespace}`)),
        h('div', {class: 'actions'}, view.data?.uid && actionsFor(subject, view.data.uid))),
      tabs('Parts of the resource', panes.map((name) => ({name, href: withParams({object: node.key, pane: name.toLowerCase()}), current: name === current}))),
      subject.node.note && h('p', {class: 'dim message'}, subject.node.note));
    pane(current, (running) => {
      replace(body, content = h('div', {class: 'stack'}));
      if (current === 'logs') showLogs(content, running, subject);
      if (current === 'events') showEvents(content, running, subject);
    });
    if (view.data?.withheld && (current === 'difference' || current === 'YAML')) {
      return render(content, empty('Not shown', `${sentence(view.data.withheld)}. Read it with kubectl.`));
    }
    if (current === 'difference') render(content, shown(view, diffBlock));
    if (current === 'YAML') {
      render(content, shown(view, ({live}) => (live ? yamlBlock(live) : empty('Not found on the cluster', 'The app wants this object, and it does not exist now.'))));
    }
  };
  onAddress(signal, draw);
  draw();
  const {group = '', version = '', resource, namespace = '', name} = node;
  const query = new URLSearchParams({group, version, resource, namespace, name, app: node.wanted ? app : ''});
  poll(`${path`/clusters/${cluster}/object`}?${query}`, signal, refreshMs, (/** @type {Reading<ObjectView>} */ reading) => {
    view = reading;
    draw();
  }, news);
  return draw;
}
