// @ts-check
// What is wrong: mistakes in the control repo, and failing apps grouped by cause.

import {h, render} from '../dom.js';
import {onFleet} from '../feed.js';
import {empty, shown, table} from '../parts.js';
import {appLink, clusterLink, fleetLink} from '../router.js';
import {badge} from '../states.js';
import {count, plural, position, sentence} from '../text.js';

/** @import {FailureGroup, FleetGrid, Problem} from '../types.js' */

/** @param {Problem[]} problems */
export const problemTable = (problems) => table(['Severity', 'Where', 'Problem', 'Concerns'], problems.map((problem) => [
  badge(sentence(problem.severity)), problem.file && h('code', {}, position(problem)), h('span', {class: 'message'}, problem.message),
  [problem.appSet && `AppSet ${problem.appSet}`, problem.cluster && `cluster ${problem.cluster}`, problem.app && `app ${problem.app}`].filter(Boolean).join(', '),
]));

/** @param {FailureGroup} failure */
function failureRow({state, message, count: affected, apps, clusters, clusterCount}) {
  return [
    badge(state), h('span', {class: 'message'}, message),
    h('a', {href: fleetLink({state, ...(apps.length === 1 && {q: `app=${apps[0]}`})})}, apps.length === 1 ? apps[0] : `${plural(affected, 'app')}: ${apps.join(', ')}`),
    h('span', {class: 'names'},
      clusters.map((cluster) => h('a', {href: apps.length === 1 ? appLink(cluster, apps[0]) : clusterLink(cluster)}, cluster)),
      clusterCount > clusters.length && h('span', {class: 'dim'}, `and ${count(clusterCount - clusters.length)} more`)),
  ];
}

/** @param {FleetGrid} fleet */
function sections({problems, problemCount, failures}) {
  if (problemCount + failures.length === 0) return empty('No problems', 'In what you may see, the control repo has no mistake and no app is failing.');
  return [
    problemCount > 0 && h('section', {class: 'card stack'}, h('h2', {}, 'In the control repo'),
      h('p', {class: 'dim'}, 'An error holds the apps that it may concern: their clusters keep what they have.'), problemTable(problems),
      problemCount > problems.length && h('p', {}, `There are ${count(problemCount - problems.length)} more, which `, h('code', {}, 'hubward validate'), ' lists.')),
    failures.length > 0 && h('section', {class: 'card stack'}, h('h2', {}, 'On clusters, by cause'),
      table(['State', 'Cause', 'Apps', 'Clusters'], failures.map(failureRow))),
  ];
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function showProblems(root, signal) {
  onFleet(signal, (reading) => render(root, h('h1', {}, 'Problems'), shown(reading, sections)));
}
