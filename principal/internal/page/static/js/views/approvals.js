// @ts-check
// What waits for a person: manual waves, and held deletions and manual changes with their exact plans.

import {API, path, request, send, watch} from '../api.js';
import {decisions} from '../attention.js';
import {ago} from '../clock.js';
import {confirm} from '../confirm.js';
import {h, render} from '../dom.js';
import {button, commit, empty, facts, notice, objectTable, shown} from '../parts.js';
import {inProject} from '../project.js';
import {clusterLink, onAddress, slot} from '../router.js';
import {badge} from '../states.js';
import {count, plural, sentence} from '../text.js';
import {wavesLink} from './rollouts.js';
import {promoteButton} from './steering.js';

/** @import {Reading} from '../api.js' */
/** @import {Cluster, FleetStatus, Plan, Rollout} from '../types.js' */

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
  const {id, approval} = plan;
  const approve = () => confirm({
    title: `${work}${name}?`, verb: danger ? 'Approve the deletion' : 'Approve the change', danger, recorded: true,
    body: [planBody(plan), h('p', {}, 'The approval covers this exact plan, and no other.')],
    act: async (reason) => {
      await request(API + path`/clusters/${name}/approve`, {method: 'POST', body: {plan: id, reason}});
      return connection === 'Connected' ? `Approved on ${name}.` : `Approved. It waits for the agent of ${name}, which is offline.`;
    },
  });
  const withdraw = () => confirm({
    title: `Withdraw the approval on ${name}?`, verb: 'Withdraw',
    body: [h('p', {}, 'The agent has not heard of the approval. The plan will wait for a person again.'), planBody(plan)],
    act: async () => {
      await send(API + path`/clusters/${name}/approve/${id}`, {method: 'DELETE'});
      return `The approval on ${name} is withdrawn.`;
    },
  });
  return h('section', {key: `${name}/${id}`, class: 'card stack plan'},
    h('div', {class: 'spread'},
      h('h2', {}, h('span', {}, work, h('a', {href: clusterLink(name)}, name)), h('code', {class: 'dim', title: 'The plan’s ID'}, id)),
      plan.readOnly
        ? !approval && h('span', {class: 'dim'}, 'You may not approve this')
        : approval ? approval.unsent && button('Withdraw…', withdraw) : button('Approve…', approve, danger ? 'danger' : 'primary')),
    approval && notice('busy', `Approved, and waiting for the agent${connection === 'Connected' ? '' : ', which is offline'}`,
      approval.by && [`By ${approval.by}`, approval.at && [', ', ago(approval.at)], '.'],
      !approval.unsent && 'The agent may have the approval already, so it cannot be withdrawn.'),
    planBody(plan));
}

/** @param {Rollout} rollout */
function waveCard(rollout) {
  const {appSet, phase, wave, waves = []} = rollout;
  const size = waves.find(({name}) => name === wave)?.clusters;
  return h('section', {key: `rollout ${appSet}`, class: 'card stack'},
    h('div', {class: 'spread'}, h('h2', {}, `Wave ${wave} of ${appSet}`, badge(phase)), promoteButton(rollout)),
    facts({
      Commit: commit(rollout.commit), 'Last completed': commit(rollout.completedCommit), Started: ago(rollout.startedAt),
      [size === undefined ? 'Clusters' : plural(size, 'cluster')]: wavesLink(rollout),
    }));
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
  const draw = () => render(root, h('h1', {}, 'Approvals'), shown(fleet, (status) => {
    const {waves, plans, approved} = decisions(status);
    const all = [...plans, ...approved];
    if (waves.length + all.length === 0) {
      return empty('Nothing waits for approval', 'A manual wave waits here, as do a deletion that looks like an accident and each change to a manual app.');
    }
    return [
      waves.map(waveCard),
      all.slice(0, listed).map(({cluster, plan}) => planCard(cluster, plan)),
      all.length > listed && h('p', {}, button(`Show more of the other ${count(all.length - listed)}`, listMore)),
    ];
  }));
  /** @param {Reading<FleetStatus>} reading */
  const show = (reading) => {
    fleet = reading;
    draw();
  };
  const feed = slot(signal);
  const follow = () => feed(inProject('/fleet'), (running) => {
    show({});
    watch(inProject('/fleet'), running, show);
  });
  onAddress(signal, follow);
  follow();
}
