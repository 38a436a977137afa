// @ts-check
// The first view: what needs a person, and the grid with its search and filters.

import {decisions, stuckRollouts} from '../attention.js';
import {h, render} from '../dom.js';
import {onFleet} from '../feed.js';
import {stateOf} from '../orders/notices.js';
import {chooser, empty, shown} from '../parts.js';
import {ROOT, onAddress, param, setParams} from '../router.js';
import {appStates, badge, mark} from '../states.js';
import {count, plural, position} from '../text.js';
import {standing} from '../views/steering.js';
import {Grid} from './grid.js';
import {arrange, decode, groupings} from './model.js';

/** @import {Reading} from '../api.js' */
/** @import {FleetGrid, Rollout} from '../types.js' */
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
 * @param {string} key
 * @param {string} state
 * @param {string} href
 * @param {string} title
 * @param {string} detail
 */
const tile = (key, state, href, title, detail) => h('a', {key, class: 'tile', href}, mark(state), h('b', {}, title), h('span', {title: detail}, detail));

/** @param {FleetGrid} fleet */
function clustersTile({clusterCounts: {total, connected}, clusters}) {
  const title = `${count(connected)} of ${plural(total, 'cluster')} connected`;
  const missing = clusters.filter(({connection}) => connection !== 'Connected').slice(0, 10).map(({name}) => name);
  return connected === total
    ? tile('clusters', 'Healthy', ROOT, title, 'No agent is missing')
    : tile('clusters', 'Unknown', `${ROOT}?state=Unknown`, title, `Missing: ${missing.join(', ')}`);
}

/** @param {FleetGrid} fleet */
function appsTile({appStates: states, failures: [failure]}) {
  const apps = Object.values(states).reduce((sum, number) => sum + number, 0);
  const calm = states.Unknown ? `Nothing is known of ${count(states.Unknown)}` : 'None is failing';
  return tile('apps', appStates.find((state) => states[state]) ?? 'Healthy', failure ? `${ROOT}problems` : ROOT,
    `${count(states.Healthy ?? 0)} of ${plural(apps, 'app')} healthy`, failure ? `${failure.clusters[0]}: ${failure.message}` : calm);
}

/**
 * The number is in the title, which is never cut off.
 * @param {string} key
 * @param {Rollout[]} rollouts The worst first.
 * @param {string} what
 */
function rolloutTile(key, rollouts, what) {
  const [worst] = rollouts;
  if (!worst) return undefined;
  const {appSet, phase, notBackCount, unhealthyCount} = worst;
  const astray = notBackCount ? `${plural(notBackCount, 'cluster')} not back` : unhealthyCount && `${plural(unhealthyCount, 'cluster')} not healthy`;
  const detail = [standing(worst), astray].filter(Boolean).join(', ');
  const [title, said] = rollouts.length > 1 ? [`${count(rollouts.length)} ${what}`, `${appSet}: ${detail}`] : [`Rollout of ${appSet}`, detail];
  return tile(key, astray ? 'Warning' : phase, `${ROOT}rollouts`, title, said);
}

/** @param {FleetGrid} fleet */
function rolloutTiles(fleet) {
  const active = [...new Set([...stuckRollouts(fleet), ...decisions(fleet).waves, ...fleet.rollouts.filter(({phase}) => phase !== 'Complete')])];
  const {halted = [], others = []} = Object.groupBy(active, ({phase}) => (phase === 'Halted' ? 'halted' : 'others'));
  return [rolloutTile('halted', halted, 'halted rollouts'), rolloutTile('rollout', others, halted.length > 0 ? 'other rollouts' : 'rollouts')];
}

/** @param {FleetGrid} fleet */
function ordersTile({orders = []}) {
  const [newest] = orders;
  if (!newest) return undefined;
  const {Suspension: suspensions = [], Pin: pins = []} = Object.groupBy(orders, ({kind}) => kind);
  const title = [suspensions.length > 0 && plural(suspensions.length, 'suspension'), pins.length > 0 && plural(pins.length, 'pin')].filter(Boolean).join(' and ');
  const {app = 'Every app', clusters, clusterCount, by, reason} = newest;
  return tile('orders', stateOf(newest), `${ROOT}history`, title,
    `${app} on ${clusterCount === 1 ? clusters[0] : plural(clusterCount, 'cluster')}, by ${by}${reason ? `: ${reason}` : ''}`);
}

/** @param {FleetGrid} fleet */
function overview(fleet) {
  const error = fleet.problems.find(({severity}) => severity === 'error');
  const {plans} = decisions(fleet);
  const warned = fleet.columns.reduce((sum, column) => sum + (column.warned?.length ?? 0), 0);
  const [warning] = fleet.warnings ?? [];
  return [
    clustersTile(fleet), appsTile(fleet), ordersTile(fleet),
    error && tile('error', 'Error', `${ROOT}problems`, error.file ? `Error in ${position(error)}` : 'Evaluation has an error', error.message),
    rolloutTiles(fleet),
    plans[0] && tile('plans', 'Manual', `${ROOT}approvals`, `${plural(plans.length, 'plan')} to approve`, plans[0].plan.reasons?.[0] ?? ''),
    warning && tile('warnings', 'Warning', `${ROOT}problems`, `${plural(warned, 'app')} with a warning`, `${warning.apps[0]}: ${warning.message}`),
  ];
}

/**
 * The filters are the grid's legend too.
 * @param {Sheet} sheet
 */
function stateFilters({counts}) {
  const chosen = listParam('state');
  return appStates.filter((state) => counts.has(state) || chosen.includes(state)).map((state) =>
    h('button', {key: state, type: 'button', class: 'chip', 'aria-pressed': String(chosen.includes(state)), onclick: () => toggle('state', state)},
      badge(state), count(counts.get(state) ?? 0)));
}

/** @param {FleetGrid} fleet */
const nothing = (fleet) => (fleet.clusters.length > 0
  ? empty('Nothing matches', h('a', {href: ROOT}, 'Clear the search and the filters'))
  : param('project') || fleet.byProject
    ? empty('No apps', `No cluster has an app of ${param('project') ? `project ${param('project')}` : 'your projects'}.`)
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
