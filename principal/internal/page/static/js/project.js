// @ts-check
// The project that the views of the fleet are narrowed to. It is in the address, and the principal does the narrowing.

import {h} from './dom.js';
import {param, setParams} from './router.js';

/**
 * Narrows a route of the API, which takes a glob.
 * @param {string} route
 */
export const inProject = (route) => (param('project') ? `${route}?${new URLSearchParams({project: param('project').replace(/[*?[\\]/g, '\\$&')})}` : route);

/**
 * Draws nothing where there is nothing to choose between.
 * @param {string[]} projects
 */
export function projectChooser(projects) {
  const chosen = param('project');
  const names = chosen && !projects.includes(chosen) ? [chosen, ...projects] : projects;
  return (names.length > 1 || chosen !== '') && h('select', {
    key: 'project', name: 'project', 'aria-label': 'Project',
    onchange: ({target}) => target instanceof HTMLSelectElement && setParams({project: target.value}),
  }, ['', ...names].map((name) => h('option', {key: name, value: name, selected: name === chosen}, name || 'All projects')));
}
