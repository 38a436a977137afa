// @ts-check
// One cluster: its agent, keys, plans and apps.

import {path, watch} from '../api.js';
import {ago} from '../clock.js';
import {h, render} from '../dom.js';
import {resume, suspend} from '../orders/dialogs.js';
import {orderNotice} from '../orders/notices.js';
import {button, card, commit, empty, facts, notice, objectTable, shown, table} from '../parts.js';
import {ROOT, appLink, fleetLink} from '../router.js';
import {appStates, badge} from '../states.js';
import {count, sentence} from '../text.js';
import {planCard} from './approvals.js';
import {keyringCard} from './keys.js';

/** @import {Reading} from '../api.js' */
/** @import {AppSummary, Cluster, Connection} from '../types.js' */

/** @param {Connection} connection */
export function connectionNotice(connection) {
  switch (connection) {
    case 'Disconnected':
      return notice('warn', 'The cluster’s agent is offline', 'The state of its apps is unknown. If the agent is running, it keeps them as they were, and catches up when it reconnects.');
    case 'NotJoined':
      return notice('idle', 'No agent has joined as this cluster', ['Make a token for one with ', h('code', {}, 'hubward cluster join-token'), '.']);
    case 'Revoked':
      return notice('warn', 'The cluster’s agent was revoked', 'It gets no changes until it joins again with a new token.');
    default:
      return undefined;
  }
}

/**
 * @param {string} cluster
 * @param {AppSummary} app
 */
const appRow = (cluster, app) => ({
  key: app.name,
  cells: [h('a', {href: appLink(cluster, app.name)}, app.name), badge(app.state), commit(app.commit), app.appSet, [
    app.message && h('p', {class: 'message'}, app.message),
    app.unopenedFiles?.map((file) => !app.message?.includes(file) &&
      h('p', {key: file, class: 'message'}, badge('Warning'), ` The cluster has no key for ${file}.`)),
    app.reported?.warnings?.map((warning) => !app.message?.includes(warning) && h('p', {key: warning, class: 'message'}, badge('Warning'), ' ', warning)),
  ]],
});

/** @param {Cluster} cluster */
function sections(cluster) {
  const {name, apps = [], plans = [], retained = [], retainedCount = 0} = cluster;
  const keys = Object.entries(cluster.keys ?? {}).filter(([key]) => key !== 'cluster').map(([key, value]) => `${key}=${value}`);
  return [
    facts({
      Since: ago(cluster.since), Runs: commit(cluster.runningCommit),
      'Last commit received': cluster.commit !== cluster.runningCommit && commit(cluster.commit), Kubernetes: cluster.kubernetesVersion, Agent: cluster.agentVersion,
      Keys: keys.length > 0 && h('span', {class: 'names'}, keys.map((pair) => h('a', {href: fleetLink({q: pair})}, h('code', {}, pair)))),
    }),
    h('div', {class: 'trouble'}, connectionNotice(cluster.connection), orderNotice(cluster.suspension, Boolean(cluster.obeys?.includes(cluster.suspension?.id ?? ''))),
      cluster.message && plans.length === 0 && notice('warn', sentence(cluster.message))),
    plans.map((plan) => planCard(cluster, plan)),
    apps.length === 0 ? empty('No apps', 'No AppSet gives this cluster an app.') : card('Apps', table(['App', 'State', 'Runs', 'AppSet', 'Reason'],
      apps.toSorted((a, b) => appStates.indexOf(a.state) - appStates.indexOf(b.state)).map((app) => appRow(name, app)))),
    keyringCard(cluster.keyring),
    retainedCount > 0 && card(`Retained: ${count(retainedCount)}`,
      h('p', {class: 'dim'}, 'No app wants these any more, and they were left in place.'), objectTable(retained)),
  ];
}

/** @param {Cluster} cluster */
const control = ({name: cluster, suspension, denied = []}) => (suspension
  ? !denied.includes('resume') && button('Resume…', () => resume({cluster}))
  : !denied.includes('suspend') && button('Suspend…', () => suspend({cluster})));

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {string} name
 */
export function showCluster(root, signal, name) {
  /** @param {Reading<Cluster>} reading */
  const draw = (reading) => render(root,
    h('div', {class: 'spread'},
      h('h1', {}, h('a', {class: 'crumb', href: ROOT}, 'Fleet'), name, reading.data && badge(reading.data.connection)), reading.data && control(reading.data)),
    shown(reading, sections));
  draw({});
  watch(path`/clusters/${name}`, signal, draw);
}
