// @ts-check
// Each rollout's waves, what halted it, and the buttons that steer it.

import {API, path, request} from '../api.js';
import {confirm} from '../confirm.js';
import {h, render} from '../dom.js';
import {onFleet} from '../feed.js';
import {ago, button, commit, empty, facts, notice, shown, table} from '../parts.js';
import {clusterLink, fleetLink} from '../router.js';
import {badge} from '../states.js';
import {count, duration, sentence, short} from '../text.js';

/** @import {Rollout, Wave} from '../types.js' */

/** The phases that wait for a person come first. */
const phases = ['Halted', 'AwaitingApproval', 'Paused', 'Aborted', 'Progressing', 'Soaking', 'Pending', 'Complete'];

/** @param {Rollout} rollout */
function steering({appSet, id, phase, wave, completedCommit}) {
  /**
   * @param {string} action
   * @param {string} effect
   * @param {''|'primary'|'danger'} [kind]
   * @param {boolean} [force]
   */
  const steer = (action, effect, kind, force = false) => {
    const verb = force ? 'Force promote' : sentence(action);
    return button(verb, () => confirm({
      title: `${verb} the rollout of ${appSet}?`, body: h('p', {}, effect), verb, danger: kind === 'danger', done: `${verb}: done for ${appSet}.`,
      act: () => request(API + path`/rollouts/${appSet}/${action}`, {method: 'POST', body: {rollout: id, wave, force}}),
    }), kind);
  };
  if (phase === 'Complete') return [];
  if (phase === 'Aborted') return [steer('resume', 'The change starts again from the first wave.')];
  return [
    phase === 'AwaitingApproval' && steer('promote', `Wave ${wave} gets the change.`, 'primary'),
    phase === 'Soaking' && steer('promote', `The soak of wave ${wave} ends now.`, 'primary'),
    phase === 'Halted' || phase === 'Paused' ? steer('resume', `The rollout goes on from wave ${wave}.`) : steer('pause', 'No further cluster gets the change until you resume.'),
    (phase === 'Halted' || phase === 'Progressing') && steer('promote', `Wave ${wave} passes although it is not healthy, and the change goes on to the next.`, 'danger', true),
    completedCommit && steer('abort', `Every cluster goes back to what ${appSet} was at commit ${short(completedCommit)}.`, 'danger'),
  ];
}

/**
 * @param {Wave} wave
 * @param {Rollout} rollout
 */
function waveCard({name, phase, clusters, released, healthy, failed, offline, offlineClusters = [], soakUntil}, rollout) {
  const changing = Math.max(0, Math.min(released, clusters - offline) - healthy - failed);
  const shares = /** @type {const} */ ([['good', healthy], ['bad', failed], ['busy', changing], ['dead', offline]]);
  return h('li', {class: 'wave', 'aria-current': name === rollout.wave && 'step'},
    h('div', {class: 'spread'}, h('b', {}, name), badge(phase)),
    h('div', {class: 'bar', role: 'progressbar', 'aria-label': `Healthy clusters of wave ${name}`, 'aria-valuemax': clusters, 'aria-valuenow': healthy},
      shares.map(([tone, share]) => share > 0 && h('span', {class: tone, style: `width: ${100 * share / clusters}%`}))),
    h('p', {class: 'dim', title: offline > 0 && `Offline: ${offlineClusters.join(', ')}`}, [
      `${count(healthy)} of ${count(clusters)} healthy`, failed && `${count(failed)} failed`, changing && `${count(changing)} changing`,
      offline && `${count(offline)} offline`, soakUntil && phase === 'Soaking' && `${duration(Date.parse(soakUntil) - Date.now())} left`,
    ].filter(Boolean).join(' · ')));
}

/** @param {Rollout} rollout */
function rolloutCard(rollout) {
  const {appSet, phase, message, waves = [], failures = [], history = []} = rollout;
  return h('section', {class: 'card stack', 'aria-label': `Rollout of ${appSet}`},
    h('div', {class: 'spread'}, h('h2', {}, appSet, badge(phase)), h('div', {class: 'actions'}, steering(rollout))),
    facts({
      Commit: commit(rollout.commit), 'Last completed': commit(rollout.completedCommit), Started: ago(rollout.startedAt),
      Clusters: h('a', {href: fleetLink({q: `appSet=${appSet}`, group: `waves:${appSet}`})}, 'Show in the grid'),
    }),
    h('ol', {class: 'waves'}, waves.map((wave) => waveCard(wave, rollout))),
    h('div', {class: 'trouble'}, phase === 'Halted'
      ? notice('bad', message || `Halted at wave ${rollout.wave}`, ...failures.map((failure) => [h('a', {href: clusterLink(failure.cluster)}, failure.cluster), `: ${failure.message}`]))
      : message && h('p', {}, sentence(message))),
    history.length > 0 && h('details', {}, h('summary', {}, 'History'),
      table(['When', 'What', 'By'], history.toReversed().map((event) => [ago(event.at), event.message, event.by]))));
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
