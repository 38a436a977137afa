// @ts-check
// The suspensions and pins in force: who gave each, why, and until when.

import {ago, left} from '../clock.js';
import {h} from '../dom.js';
import {button, card, commit, notice, someNames, table} from '../parts.js';
import {appLink, clusterLink} from '../router.js';
import {badge} from '../states.js';
import {sentence} from '../text.js';
import {resume} from './dialogs.js';

/** @import {Order, OrderStatus} from '../types.js' */

/** @param {Order} order */
export const stateOf = ({kind}) => (kind === 'Pin' ? 'Pinned' : 'Suspended');

/** @param {Order} order */
const ending = ({kind, until}) => (until ? left(until) : kind === 'Pin' ? 'Until git mends it, or it is resumed' : 'Until it is resumed');

/**
 * @param {Order|undefined} order
 * @param {boolean} obeyed Whether the agent has said so.
 */
export function orderNotice(order, obeyed) {
  if (!order) return undefined;
  const {kind, app, by, at, reason} = order;
  const what = kind === 'Pin' ? 'rolled this app back' : `suspended ${app ? 'this app' : 'the whole cluster'}`;
  const asked = kind === 'Pin' ? 'asked for a rollback' : 'asked for a suspension';
  return notice('warn', `${by} ${obeyed ? what : asked}`,
    reason && h('span', {class: 'message'}, reason), [ago(at), ' · ', ending(order)], !obeyed && 'The agent has not said that it obeys.');
}

/** @param {OrderStatus} order */
function orderRow(order) {
  const {id, app, by, at, reason, selector, all, clusters, clusterCount, unconfirmed = [], unconfirmedCount = 0, readOnly} = order;
  const links = clusters.map((cluster) => h('a', {href: app ? appLink(cluster, app) : clusterLink(cluster)}, cluster));
  return {
    key: id,
    cells: [
      [badge(stateOf(order)), ' ', h('b', {}, app ?? 'Every app'), order.commit && [' at ', commit(order.commit)]],
      [
        (all || selector) && h('p', {}, all ? 'Every cluster' : h('code', {}, selector)), someNames(links, clusterCount),
        unconfirmedCount > 0 && h('p', {}, badge('Warning', 'No word yet'), ' ', someNames(unconfirmed, unconfirmedCount)),
      ],
      [by, ', ', ago(at), reason && h('p', {class: 'message dim'}, reason)],
      [ending(order), order.message && h('p', {class: 'message dim'}, sentence(order.message))],
      !readOnly && button('Resume…', () => resume({app}, id)),
    ],
  };
}

/** @param {OrderStatus[]} [orders] */
export const ordersCard = (orders = []) => orders.length > 0 && card('In force now', table(['What', 'Where', 'By', 'Ends', ''], orders.map(orderRow)));
