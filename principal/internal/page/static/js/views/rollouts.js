// @ts-check
// Each rollout's waves, what halted it, and the buttons that steer it.

import {ago, left} from '../clock.js';
import {h, render} from '../dom.js';
import {onFleet} from '../feed.js';
import {commit, empty, facts, notice, shown, table} from '../parts.js';
import {clusterLink, fleetLink} from '../router.js';
import {badge} from '../states.js';
import {count, plural, sentence, short} from '../text.js';
import {steering} from './steering.js';

/** @import {Check, ClusterFailure, Rollout, Wave} from '../types.js' */

/** The phases that wait for a person come first. */
const phases = ['Halted', 'AwaitingApproval', 'Paused', 'Aborted', 'Progressing', 'Soaking', 'Pending', 'Complete'];

/**
 * @param {Wave} wave
 * @param {Rollout} rollout
 */
function waveCard({name, phase, clusters, released, healthy, failed, offline, offlineClusters = [], soakUntil}, rollout) {
  const changing = Math.max(0, Math.min(released, clusters - offline) - healthy - failed);
  const shares = /** @type {const} */ ([['good', healthy], ['bad', failed], ['busy', changing], ['dead', offline]]);
  return h('li', {key: name, class: 'wave', 'aria-current': name === rollout.wave && 'step'},
    h('div', {class: 'spread'}, h('b', {}, name), badge(phase)),
    h('div', {class: 'bar', role: 'progressbar', 'aria-label': `Healthy clusters of wave ${name}`, 'aria-valuemax': clusters, 'aria-valuenow': healthy},
      shares.map(([tone, share]) => share > 0 && h('span', {key: tone, class: tone, style: `width: ${100 * share / clusters}%`}))),
    h('p', {class: 'dim', title: offline > 0 && `Offline: ${offlineClusters.join(', ')}`}, [
      `${count(healthy)} of ${count(clusters)} healthy`, failed && `${count(failed)} failed`, changing && `${count(changing)} changing`,
      offline && `${count(offline)} offline`,
    ].filter(Boolean).join(' · '), soakUntil && phase === 'Soaking' && [' · ', left(soakUntil)]));
}

/** @param {ClusterFailure} failure */
const failureLine = ({cluster, message}) => [h('a', {href: clusterLink(cluster)}, cluster), `: ${message}`];

/**
 * @param {number} total
 * @param {string} what
 * @param {ClusterFailure[]} named The first few, for a person who may see them.
 */
const stragglers = (total, what, named) => total > 0 && notice('warn', `${plural(total, 'cluster')} ${total === 1 ? 'is' : 'are'} ${what}`,
  ...named.map(failureLine), named.length > 0 && total > named.length && `And ${count(total - named.length)} more.`);

/**
 * Names the clusters that have halted a rollout or made it roll back, or that are not back and healthy after its abort.
 * @param {Rollout} rollout
 */
export function obstacles({phase, wave, message, rollback, failures = [], notBack = [], notBackCount = 0, unhealthy = [], unhealthyCount = 0}) {
  if (phase === 'Halted') return notice('bad', sentence(message || `Halted at wave ${wave}`), ...failures.map(failureLine));
  return (rollback || notBackCount + unhealthyCount > 0) && [
    rollback && notice('bad', `Commit ${short(rollback.commit)} failed at wave ${rollback.wave}, and rolls back`, rollback.cause && sentence(rollback.cause)),
    stragglers(notBackCount, 'not back', notBack), stragglers(unhealthyCount, 'back, but not healthy', unhealthy),
  ];
}

/** @param {Rollout} rollout */
export const wavesLink = ({appSet}) => h('a', {href: fleetLink({q: `appSet=${appSet}`, group: `waves:${appSet}`})}, 'Show in the grid');

const checkLooks = {Passed: 'Healthy', Waiting: 'Waiting', Failed: 'Failed'};

/** @param {Check[]} checks */
const checkTable = (checks) => table(['Check', 'Wave', 'Outcome', 'Bound', 'Worst answer'], checks.map(({name, wave, outcome, bound, cluster, value, message}) => ({
  key: `${wave} ${name}`,
  cells: [name, wave, badge(checkLooks[outcome], outcome), bound, [value ?? message, cluster && [' on ', h('a', {href: clusterLink(cluster)}, cluster)]]],
})));

/** @param {Rollout} rollout */
function rolloutCard(rollout) {
  const {appSet, phase, message, waves = [], checks = [], history = []} = rollout;
  return h('section', {key: appSet, class: 'card stack', 'aria-label': `Rollout of ${appSet}`},
    h('div', {class: 'spread'}, h('h2', {}, appSet, badge(phase)), h('div', {class: 'actions'}, steering(rollout))),
    facts({
      Commit: commit(rollout.commit), 'Last completed': commit(rollout.completedCommit), Started: ago(rollout.startedAt),
      Clusters: wavesLink(rollout),
    }),
    h('ol', {class: 'waves'}, waves.map((wave) => waveCard(wave, rollout))),
    h('div', {class: 'trouble'}, obstacles(rollout) || (message && h('p', {}, sentence(message)))),
    checks.length > 0 && checkTable(checks),
    history.length > 0 && h('details', {}, h('summary', {}, 'History'),
      table(['When', 'What', 'By'], history.toReversed().map((event) => ({key: String(event.serial), cells: [ago(event.at), event.message, event.by]})))));
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function showRollouts(root, signal) {
  onFleet(signal, (reading) => render(root, h('h1', {}, 'Rollouts'), shown(reading, ({rollouts}) => (rollouts.length > 0
    ? rollouts.toSorted((a, b) => phases.indexOf(a.phase) - phases.indexOf(b.phase)).map(rolloutCard)
    : empty('No rollouts', 'Give an AppSet a ', h('code', {}, 'rollout'), ' block, and its changes go through the fleet in waves.')))));
}
