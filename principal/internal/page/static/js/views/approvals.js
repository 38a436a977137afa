// @ts-check
// Held deletions and manual changes, each with its exact plan.

import {API, path, request, watch} from '../api.js';
import {confirm} from '../confirm.js';
import {h, render} from '../dom.js';
import {button, empty, notice, objectTable, shown} from '../parts.js';
import {clusterLink} from '../router.js';
import {count, plural, sentence} from '../text.js';

/** @import {Reading} from '../api.js' */
/** @import {Cluster, FleetStatus, Plan} from '../types.js' */

const plansAtOnce = 25;

/** @param {Plan} plan */
const planBody = ({reasons, apps, objects, objectCount}) => [
  (reasons ?? []).map((reason) => h('p', {}, sentence(reason))),
  h('p', {class: 'dim'}, `Apps: ${(apps ?? []).join(', ')}`),
  objects?.length ? objectTable(objects) : undefined,
  objectCount > (objects?.length ?? 0) &&
    notice('warn', `The plan has ${plural(objectCount - (objects?.length ?? 0), 'more object')} than the agent could list`, 'Approving covers those too.'),
];

/**
 * @param {Cluster} cluster
 * @param {Plan} plan
 */
export function planCard({name, connection}, plan) {
  const work = `${plan.action} ${plural(plan.objectCount, 'object')} on `;
  const danger = plan.action === 'Delete';
  const approve = () => confirm({
    title: `${work}${name}?`, verb: danger ? 'Approve the deletion' : 'Approve the change', danger,
    body: [planBody(plan), h('p', {}, 'The approval covers this exact plan, and no other.')],
    act: () => request(API + path`/clusters/${name}/approve`, {method: 'POST', body: {plan: plan.id}}),
    done: connection === 'Connected' ? `Approved on ${name}.` : `Approved. ${name} will act on it once its agent is back.`,
  });
  return h('section', {class: 'card stack plan'},
    h('div', {class: 'spread'},
      h('h2', {}, h('span', {}, work, h('a', {href: clusterLink(name)}, name)), h('code', {class: 'dim', title: 'The plan’s ID'}, plan.id)),
      button('Approve…', approve, danger ? 'danger' : 'primary')),
    planBody(plan));
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function showApprovals(root, signal) {
  /** @type {Reading<FleetStatus>} */
  let fleet = {};
  let listed = plansAtOnce;
  const listMore = () => {
    listed += plansAtOnce;
    draw();
  };
  const draw = () => render(root, h('h1', {}, 'Approvals'), shown(fleet, ({clusters}) => {
    const all = clusters.flatMap((cluster) => (cluster.plans ?? []).map((plan) => ({cluster, plan})));
    if (all.length === 0) return empty('Nothing waits for approval', 'A deletion that looks like an accident is held here, as is each change to a manual app.');
    return [
      all.slice(0, listed).map(({cluster, plan}) => planCard(cluster, plan)),
      all.length > listed && h('p', {}, button(`Show more of the other ${count(all.length - listed)}`, listMore)),
    ];
  }));
  draw();
  watch('/fleet', signal, (/** @type {Reading<FleetStatus>} */ reading) => {
    fleet = reading;
    draw();
  });
}
