// @ts-check
// Turns the principal's grid into the lines and columns that a search, a filter and a grouping leave.

import {appStates} from '../states.js';

/** @import {AppState, Cluster, Column, FleetGrid, Owner} from '../types.js' */

/**
 * Cells go from a column's index to the state of the app there. So do a row's owners, to an AppSet and project
 * other than the column's, and it is warned of the apps in some columns.
 * @typedef {Map<number, AppState>} Cells
 * @typedef {{cluster: Cluster, index: number, cells: Cells, owners: Map<number, Owner>, warned: Set<number>}} Row
 * @typedef {{group: string, size: number, closed: boolean, cells: Cells}} Heading
 * @typedef {{lines: (Row|Heading)[], columns: (Column & {index: number})[], clusters: number, counts: Map<AppState, number>}} Sheet
 * @typedef {{search: string, states: string[], group: string, closed: string[], byName: boolean}} Choices
 */

const BY_AGENT = 'agent:version';
const urgency = new Map(appStates.map((state, index) => [state, appStates.length - index]));
const inOrder = new Intl.Collator('en', {numeric: true}).compare;

/** @param {AppState} [state] */
const urgencyOf = (state) => (state && urgency.get(state)) ?? 0;

/**
 * @param {FleetGrid} grid
 * @returns {Row[]}
 */
export function decode(grid) {
  const rows = grid.rows.map((text, index) => {
    /** @type {Cells} */
    const cells = new Map();
    let column = 0;
    let skip = 0;
    for (const letter of text) {
      if (letter >= '0' && letter <= '9') {
        skip = skip * 10 + Number(letter);
      } else {
        cells.set(column += skip, grid.legend[letter]);
        column++;
        skip = 0;
      }
    }
    return {cluster: grid.clusters[index], index, cells, owners: new Map(), warned: new Set()};
  });
  grid.columns.forEach(({others = [], warned = []}, column) => {
    for (const owner of others) owner.rows.forEach((row) => rows[row].owners.set(column, owner));
    for (const row of warned) rows[row].warned.add(column);
  });
  return rows;
}

/**
 * @param {Column} column
 * @param {Cluster} cluster
 */
export const appName = (column, cluster) => (column.perCluster ? column.name.replace('*', cluster.name) : column.name);

/**
 * Each word narrows the clusters, the apps, or, if it is in names of both, the cells to those where it is in either.
 * @param {FleetGrid} grid
 * @param {Row[]} rows
 * @param {string} word
 * @returns {Row[]}
 */
function narrow(grid, rows, word) {
  const [key, value] = word.split(/=(.*)/);
  /** @param {string} [text] */
  const has = (text = '') => text.toLowerCase().includes(word.toLowerCase());
  /** @param {string} name */
  const isName = (name) => (value === undefined ? has(name) : key === 'app' && name === value);
  /** @param {Owner} owner */
  const isOwner = ({appSet, project}) => (value === undefined ? has(appSet) || has(project) : new Map([['appSet', appSet], ['project', project]]).get(key) === value);
  const columns = grid.columns.map((column) => ({column, named: isName(column.name), owned: isOwner(column)}));
  return rows.flatMap((row) => {
    if (value === undefined ? has(row.cluster.name) : row.cluster.keys?.[key] === value) return [row];
    return keepCells(row, (index) => {
      const {column, named, owned} = columns[index];
      const owner = row.owners.get(index);
      return named || (owner ? isOwner(owner) : owned) || (column.perCluster === true && isName(appName(column, row.cluster)));
    });
  });
}

/**
 * @param {Row} row
 * @param {(column: number, state: AppState) => boolean} keep
 * @returns {Row[]} Nothing, if no cell is left.
 */
function keepCells(row, keep) {
  /** @type {Cells} */
  const cells = new Map();
  row.cells.forEach((state, column) => keep(column, state) && cells.set(column, state));
  return cells.size > 0 ? [{...row, cells}] : [];
}

/**
 * @param {FleetGrid} grid
 * @param {Row[]} all
 * @param {Choices} choices
 * @returns {Sheet}
 */
export function arrange(grid, all, choices) {
  let rows = choices.search.split(/\s+/).filter(Boolean).reduce((left, word) => narrow(grid, left, word), all);
  /** @type {Map<AppState, number>} */
  const counts = new Map();
  for (const {cells} of rows) cells.forEach((state) => counts.set(state, (counts.get(state) ?? 0) + 1));
  if (choices.states.length > 0) rows = rows.flatMap((row) => keepCells(row, (_, state) => choices.states.includes(state)));

  const worstOfRow = new Map(rows.map((row) => [row, choices.byName ? 0 : trouble(row.cells.values())]));
  rows = rows.toSorted((a, b) => (worstOfRow.get(b) ?? 0) - (worstOfRow.get(a) ?? 0) || inOrder(a.cluster.name, b.cluster.name));
  const used = worstCells(rows);
  /** @param {{index: number}} column */
  const worstOfColumn = ({index}) => (choices.byName ? 0 : Math.max(urgencyOf('Unknown'), urgencyOf(used.get(index))));
  const columns = grid.columns.map((column, index) => ({...column, index})).filter(({index}) => used.has(index))
    .sort((a, b) => worstOfColumn(b) - worstOfColumn(a));
  return {lines: choices.group ? grouped(grid, rows, choices) : rows, columns, clusters: rows.length, counts};
}

/**
 * States that pass by themselves count for nothing, so that rows keep still while a commit goes by.
 * @param {Iterable<AppState>} states
 */
function trouble(states) {
  let worst = urgencyOf('Waiting');
  for (const state of states) worst = Math.max(worst, urgencyOf(state));
  return worst;
}

/** @param {Row[]} rows */
function worstCells(rows) {
  /** @type {Cells} */
  const worst = new Map();
  for (const {cells} of rows) cells.forEach((state, column) => urgencyOf(state) > urgencyOf(worst.get(column)) && worst.set(column, state));
  return worst;
}

/**
 * @param {FleetGrid} grid
 * @param {Row[]} rows
 * @param {Choices} choices
 */
function grouped(grid, rows, {group, closed}) {
  const waves = grid.waves.find(({appSet}) => group === `waves:${appSet}`);
  const none = `(no ${waves ? 'wave' : group === BY_AGENT ? 'agent' : group})`;
  const groups = Map.groupBy(rows, ({cluster, index}) => (waves ? waves.names[waves.of[index]] : groupOf(cluster, group)) || none);
  /** @param {string} name */
  const place = (name) => (name === none ? Number.MAX_SAFE_INTEGER : waves?.names.indexOf(name) ?? 0);
  return [...groups].sort(([a], [b]) => place(a) - place(b) || inOrder(a, b)).flatMap(([name, members]) => {
    const heading = {group: name, size: members.length, closed: closed.includes(name), cells: worstCells(members)};
    return heading.closed ? [heading] : [heading, ...members];
  });
}

/**
 * @param {Cluster} cluster
 * @param {string} group
 */
function groupOf({keys = {}, agentVersion}, group) {
  if (group === BY_AGENT) return agentVersion;
  return Object.hasOwn(keys, group) ? keys[group] : '';
}

/**
 * Returns what clusters can be grouped by, each with its label.
 * @param {FleetGrid} grid
 */
export function groupings(grid) {
  const keys = new Set(grid.clusters.flatMap(({keys = {}}) => Object.keys(keys)));
  keys.delete('cluster');
  return [
    ...grid.waves.map(({appSet}) => [`waves:${appSet}`, `Waves of ${appSet}`]), ...[...keys].sort(inOrder).map((key) => [key, key]),
    [BY_AGENT, 'Agent’s version'],
  ];
}
