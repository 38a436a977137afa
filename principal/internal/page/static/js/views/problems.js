// @ts-check
// What is wrong: mistakes in the control repo, stuck rollouts, and failures and warnings as the principal groups them.

import {problemTally, stuckRollouts} from '../attention.js';
import {h, render} from '../dom.js';
import {onFleet} from '../feed.js';
import {card, empty, notice, shown, table} from '../parts.js';
import {ROOT, appLink, clusterLink, fleetLink} from '../router.js';
import {badge} from '../states.js';
import {count, plural, position, sentence} from '../text.js';
import {keyTrouble} from './keys.js';
import {obstacles} from './rollouts.js';

/** @import {FailureGroup, FleetGrid, Problem} from '../types.js' */

/** @param {Problem[]} problems */
export const problemTable = (problems) => table(['Severity', 'Where', 'Problem', 'Concerns'], problems.map((problem) => ({
  key: JSON.stringify(problem),
  cells: [
    badge(sentence(problem.severity)), problem.file && h('code', {}, position(problem)), h('span', {class: 'message'}, problem.message),
    [problem.appSet && `AppSet ${problem.appSet}`, problem.cluster && `cluster ${problem.cluster}`, problem.app && `app ${problem.app}`].filter(Boolean).join(', '),
  ],
})));

/** @param {FailureGroup} failure */
function groupRow({state, message, count: affected, apps, appCount, clusters, clusterCount}) {
  const names = apps.join(', ') + (appCount > apps.length ? ` and ${count(appCount - apps.length)} more` : '');
  const cells = [
    badge(state), h('span', {class: 'message'}, message),
    h('a', {href: fleetLink({state, ...(apps.length === 1 && {q: `app=${apps[0]}`})})}, apps.length === 1 ? apps[0] : `${plural(affected, 'app')}: ${names}`),
    h('span', {class: 'names'},
      clusters.map((cluster) => h('a', {href: apps.length === 1 ? appLink(cluster, apps[0]) : clusterLink(cluster)}, cluster)),
      clusterCount > clusters.length && h('span', {class: 'dim'}, `and ${count(clusterCount - clusters.length)} more`)),
  ];
  return {key: `${state} ${message}`, cells};
}

/** @param {FleetGrid} fleet */
function sections(fleet) {
  const {problems, problemCount, failures, warnings = [], appStates: {Unknown: unknown = 0}} = fleet;
  if (problemTally(fleet) + unknown === 0) return empty('No problems', 'In what you may see, the control repo has no mistake and no app is failing.');
  const stuck = stuckRollouts(fleet);
  const unlisted = problems.reduce((rest, {omitted = 1}) => rest - omitted, problemCount);
  const inRepo = problemCount > 0 && card('In the control repo',
    h('p', {class: 'dim'}, 'An error holds the apps that it may concern: their clusters keep what they have.'), problemTable(problems),
    unlisted > 0 && h('p', {}, `There are ${count(unlisted)} more, which `, h('code', {}, 'hubward validate'), ' lists.'));
  const inRollouts = stuck.length > 0 && card('In rollouts', stuck.map((rollout) => h('div', {key: rollout.appSet, class: 'stack'},
    h('p', {}, h('a', {href: `${ROOT}rollouts`}, `Rollout of ${rollout.appSet}`), ' ', badge(rollout.phase)), obstacles(rollout))));
  // What is broken comes before what is only doubtful.
  const [mistaken, halted] = [problems[0]?.severity === 'error', stuck[0]?.phase === 'Halted'];
  return [
    unknown > 0 && notice('idle', `Nothing is known of ${plural(unknown, 'app')}`,
      ['No agent is connected on ', h('a', {href: fleetLink({state: 'Unknown'})}, unknown === 1 ? 'its cluster' : 'their clusters'), '.']),
    mistaken && inRepo, halted && inRollouts,
    failures.length > 0 && card('On clusters, by cause', table(['State', 'Cause', 'Apps', 'Clusters'], failures.map(groupRow))),
    ...keyTrouble(fleet), !halted && inRollouts, !mistaken && inRepo,
    warnings.length > 0 && card('Warnings from agents', table(['State', 'Warning', 'Apps', 'Clusters'], warnings.map(groupRow))),
  ];
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function showProblems(root, signal) {
  onFleet(signal, (reading) => render(root, h('h1', {}, 'Problems'), shown(reading, sections)));
}
