// @ts-check
// The fleet's timeline, under the suspensions and pins in force.

import {poll} from '../api.js';
import {ago} from '../clock.js';
import {h, render} from '../dom.js';
import {onFleet} from '../feed.js';
import {ordersCard} from '../orders/notices.js';
import {card, chooser, commit, empty, shown, someNames, table} from '../parts.js';
import {inProject} from '../project.js';
import {appLink, clusterLink, onAddress, param, slot} from '../router.js';
import {sentence} from '../text.js';

/** @import {Reading} from '../api.js' */
/** @import {HistoryEntry, Timeline} from '../types.js' */

const refreshMs = 3000;
const hourMs = 3600_000;
const periods = [['1', 'The last hour'], ['', 'The last day'], ['168', 'The last week'], ['all', 'All that is kept']];
const kinds = {Change: 'Change', Action: 'Action', Write: 'kubectl', Repair: 'Undone', Event: 'Hubward'};

/** @param {HistoryEntry} entry */
function place({apps = [], appCount = 0, clusters = [], clusterCount = 0}) {
  const links = clusters.map((cluster) => h('a', {href: appCount === 1 ? `${appLink(cluster, apps[0])}?tab=history` : clusterLink(cluster)}, cluster));
  return [someNames(apps, appCount), appCount > 0 && clusterCount > 0 && ' on ', someNames(links, clusterCount)];
}

/**
 * @param {HistoryEntry[]} entries
 * @param {boolean} placed Whether to say which apps and clusters each is about.
 */
export const entryTable = (entries, placed) => table(['When', 'Kind', 'What', 'By', ...placed ? ['Where'] : []], entries.map((entry) => ({
  key: `${entry.at} ${entry.kind} ${entry.message}`,
  cells: [
    ago(entry.at), kinds[entry.kind],
    [
      entry.commit && h('p', {class: 'message'}, commit(entry.commit.sha), ' ', entry.commit.subject),
      h('p', {class: entry.commit ? 'message dim' : 'message'}, entry.message), entry.reason && h('p', {class: 'message dim'}, `Reason: ${entry.reason}`),
    ],
    entry.by || entry.commit?.author, ...placed ? [place(entry)] : [],
  ],
})));

/** @param {Timeline} timeline */
const timelineCard = ({entries, incomplete, unknown}) => (entries.length > 0
  ? card('Timeline', entryTable(entries, true),
    incomplete && h('p', {class: 'dim'}, 'Older entries are no longer kept.'), unknown && h('p', {class: 'dim'}, sentence(unknown)))
  : empty('Nothing on record', incomplete ? 'Older entries are no longer kept.' : 'No commit has changed an app in this time, and nobody has acted.'));

function route() {
  const narrowed = inProject('/history');
  if (param('hours') === 'all') return narrowed;
  const since = new Date(Date.now() - hourMs * (Number(param('hours')) || 24)).toISOString();
  return `${narrowed}${narrowed.includes('?') ? '&' : '?'}${new URLSearchParams({since})}`;
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function showHistory(root, signal) {
  const [head, orders, timeline] = [h('div', {class: 'spread'}), h('div', {class: 'trouble'}), h('div', {class: 'stack'})];
  root.append(head, orders, timeline);
  onFleet(signal, ({data}) => render(orders, ordersCard(data?.orders)));
  const asking = slot(signal);
  /** @param {Reading<Timeline>} reading */
  const draw = (reading) => render(timeline, shown(reading, timelineCard));
  const follow = () => asking(`${param('project')} ${param('hours')}`, (running) => {
    render(head, h('h1', {}, 'History'), h('div', {class: 'choosers'}, chooser('Show', 'hours', periods)));
    draw({});
    poll(route(), running, refreshMs, draw);
  });
  onAddress(signal, follow);
  follow();
}
