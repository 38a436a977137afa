// @ts-check
// The first view: what needs a person, and the grid with its search and filters.

import {h, render} from '../dom.js';
import {onFleet} from '../feed.js';
import {empty, shown} from '../parts.js';
import {ROOT, onAddress, param, setParams} from '../router.js';
import {appStates, badge, mark} from '../states.js';
import {count, plural, position, spaced} from '../text.js';
import {Grid} from './grid.js';
import {arrange, decode, groupings} from './model.js';

/** @import {Reading} from '../api.js' */
/** @import {FleetGrid} from '../types.js' */
/** @import {Row, Sheet} from './model.js' */

/** @param {string} name */
const listParam = (name) => param(name).split(',').filter(Boolean).map((item) => item.replaceAll('%2C', ','));

/**
 * @param {string} name
 * @param {string} item
 */
function toggle(name, item) {
  const items = new Set(listParam(name));
  if (!items.delete(item)) items.add(item);
  setParams({[name]: [...items].map((each) => each.replaceAll(',', '%2C')).join()});
}

/**
 * @param {string} state
 * @param {string} href
 * @param {string} title
 * @param {string} detail
 */
const tile = (state, href, title, detail) => h('a', {class: 'tile', href}, mark(state), h('b', {}, title), h('span', {title: detail}, detail));

/** @param {FleetGrid} fleet */
function overview({clusterCounts: {total, connected}, clusters, appStates: states, failures, problems, rollouts}) {
  const apps = Object.values(states).reduce((sum, number) => sum + number, 0);
  const healthy = states.Healthy ?? 0;
  const error = problems.find(({severity}) => severity === 'error');
  const active = rollouts.filter(({phase}) => phase !== 'Complete');
  const rollout = active.find(({phase}) => phase === 'Halted') ?? active[0];
  const missing = clusters.filter(({connection}) => connection !== 'Connected');
  const plans = clusters.flatMap((cluster) => cluster.plans ?? []);
  return [
    tile(connected === total ? 'Healthy' : 'Unknown', connected === total ? ROOT : `${ROOT}?state=Unknown`, `${count(connected)} of ${plural(total, 'cluster')} connected`,
      connected === total ? 'No agent is missing' : `Missing: ${missing.slice(0, 10).map(({name}) => name).join(', ')}`),
    tile(appStates.find((state) => states[state]) ?? 'Healthy', failures[0] ? `${ROOT}problems` : ROOT, `${count(healthy)} of ${plural(apps, 'app')} healthy`,
      failures[0] ? `${failures[0].clusters[0]}: ${failures[0].message}` : 'None is failing'),
    error && tile('Error', `${ROOT}problems`, error.file ? `Error in ${position(error)}` : 'Evaluation has an error', error.message),
    rollout && tile(rollout.phase, `${ROOT}rollouts`, `Rollout of ${rollout.appSet}`,
      spaced(rollout.phase) + (rollout.wave ? ` at wave ${rollout.wave}` : '') + (active.length > 1 ? `, and ${active.length - 1} more` : '')),
    plans[0] && tile('Manual', `${ROOT}approvals`, `${plural(plans.length, 'plan')} to approve`, plans[0].reasons?.[0] ?? ''),
  ];
}

/**
 * @param {string} label
 * @param {string} name The parameter that it sets.
 * @param {string[][]} options Each a value and its label.
 * @param {Record<string, string>} [reset]
 */
const chooser = (label, name, options, reset) => h('label', {}, label,
  h('select', {name, onchange: ({target}) => target instanceof HTMLSelectElement && setParams({[name]: target.value, ...reset})},
    options.map(([value, text]) => h('option', {value, selected: value === param(name)}, text))));

/**
 * The filters are the grid's legend too.
 * @param {Sheet} sheet
 */
function stateFilters({counts}) {
  const chosen = listParam('state');
  return appStates.filter((state) => counts.has(state) || chosen.includes(state)).map((state) =>
    h('button', {type: 'button', class: 'chip', 'aria-pressed': String(chosen.includes(state)), onclick: () => toggle('state', state)},
      badge(state), count(counts.get(state) ?? 0)));
}

/** @param {FleetGrid} fleet */
const nothing = (fleet) => (fleet.clusters.length > 0
  ? empty('Nothing matches', h('a', {href: ROOT}, 'Clear the search and the filters'))
  : empty('No clusters yet', 'Add one to the control repo’s cluster map, then let its agent in with ', h('code', {}, 'hubward cluster join-token'), '.'));

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 */
export function showFleet(root, signal) {
  const search = h('input', {type: 'search', 'aria-label': 'Search', placeholder: 'Search clusters, apps or key=value', spellcheck: 'false'});
  search.oninput = () => setParams({q: search.value});
  const [tiles, choosers, filters, rest] = ['tiles', 'choosers', 'filters', 'trouble'].map((name) => h('div', {class: name}));
  const tools = h('div', {class: 'tools'}, search, choosers, filters);
  const grid = new Grid(signal, (group) => toggle('closed', group));
  root.classList.add('fleet');
  root.append(h('h1', {class: 'unseen'}, 'Fleet'), tiles, tools, rest, grid.element);

  /** @type {Reading<FleetGrid>} */
  let fleet = {};
  /** @type {Row[]} */
  let rows = [];
  const draw = () => {
    const {data} = fleet;
    const sheet = data && arrange(data, rows, {
      search: param('q'), states: listParam('state'), group: param('group'), closed: listParam('closed'), byName: param('sort') === 'name',
    });
    if (search.value !== param('q')) search.value = param('q');
    tools.hidden = tiles.hidden = !data;
    root.classList.toggle('stale', Boolean(fleet.failure));
    render(rest, shown(fleet, (known) => !sheet?.lines.length && nothing(known)));
    grid.element.hidden = !sheet;
    if (!data || !sheet) return;
    render(tiles, overview(data));
    render(choosers,
      chooser('Group by', 'group', [['', 'Nothing'], ...groupings(data)], {closed: ''}),
      chooser('Order', 'sort', [['', 'Trouble first'], ['name', 'By name']]));
    render(filters, stateFilters(sheet));
    grid.show(sheet);
  };
  onAddress(signal, draw);
  onFleet(signal, (reading) => {
    if (reading.data !== fleet.data) rows = reading.data ? decode(reading.data) : [];
    fleet = reading;
    draw();
  });
  addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    search.focus();
  }, {signal});
}
