// @ts-check
// The buttons that steer a rollout. Each acts on the state that it was drawn for, and on no later one.

import {API, path, request} from '../api.js';
import {confirm} from '../confirm.js';
import {h} from '../dom.js';
import {button, commit, facts} from '../parts.js';
import {badge} from '../states.js';
import {sentence, short, spaced} from '../text.js';

/** @import {Rollout} from '../types.js' */

/** @param {Rollout} rollout */
export const standing = ({phase, wave, rollback}) => (rollback
  ? `Failed at wave ${rollback.wave}, and aborted`
  : spaced(phase) + (wave && phase !== 'Aborted' ? ` at wave ${wave}` : ''));

/**
 * @param {string} action
 * @param {Rollout} answer
 */
function outcome(action, answer) {
  const {appSet, phase, message} = answer;
  const now = standing(answer).replace(/^./, (letter) => letter.toLowerCase());
  if (phase === 'Halted') return `The rollout of ${appSet} has ${action === 'resume' ? 'halted again' : 'halted'}${message ? `: ${message}` : '.'}`;
  if (phase === 'Aborted') return `The rollout of ${appSet} is aborted, and its clusters are asked to go back.`;
  return `The rollout of ${appSet} is now ${now}.`;
}

/**
 * @param {Rollout} rollout
 * @param {string} action
 * @param {string} effect
 * @param {''|'primary'|'danger'} [kind]
 * @param {boolean} [force]
 */
function steer(rollout, action, effect, kind, force = false) {
  const {appSet, id, phase, wave, state} = rollout;
  const verb = force ? 'Force promote' : sentence(action);
  return button(verb, () => confirm({
    title: `${verb} the rollout of ${appSet}?`, verb, danger: kind === 'danger', recorded: true,
    body: [facts({Commit: commit(rollout.commit), State: badge(phase, standing(rollout))}), h('p', {}, effect)],
    act: async (reason) => outcome(action, await request(API + path`/rollouts/${appSet}/${action}`, {method: 'POST', body: {rollout: id, wave, state, force, reason}})),
  }), kind);
}

/** @param {Rollout} rollout */
export const promoteButton = (rollout) => !rollout.readOnly && steer(rollout, 'promote', `Wave ${rollout.wave} gets the change.`, 'primary');

/** @param {Rollout} rollout */
export function steering(rollout) {
  const {appSet, phase, wave, completedCommit} = rollout;
  if (phase === 'Complete' || rollout.readOnly) return [];
  if (phase === 'Aborted') return [steer(rollout, 'resume', 'The change that was aborted starts again from the first wave.')];
  return [
    phase === 'AwaitingApproval' && promoteButton(rollout),
    phase === 'Soaking' && steer(rollout, 'promote', `The soak of wave ${wave} ends now.`, 'primary'),
    phase === 'Halted' && steer(rollout, 'resume', `The rollout goes on from wave ${wave}, unless that still fails.`),
    phase === 'Paused' && steer(rollout, 'resume', `The rollout goes on from wave ${wave}.`),
    phase !== 'Halted' && phase !== 'Paused' && steer(rollout, 'pause', 'No further cluster gets the change until you resume.'),
    (phase === 'Halted' || phase === 'Progressing') &&
      steer(rollout, 'promote', `Wave ${wave} passes although it is not healthy, and the change goes on to the next.`, 'danger', true),
    completedCommit && steer(rollout, 'abort', `Every cluster is asked to go back to what ${appSet} was at commit ${short(completedCommit)}.`, 'danger'),
  ];
}
