// @ts-check
// Turns the principal's grid into the lines and columns that a search, a filter and a grouping leave.

import {appStates} from '../states.js';

/** @import {AppState, Cluster, Column, FleetGrid} from '../types.js' */

/**
 * Cells go from a column's index to the state of the app there.
 * @typedef {Map<number, AppState>} Cells
 * @typedef {{cluster: Cluster, index: number, cells: Cells}} Row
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
  return grid.rows.map((text, index) => {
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
    return {cluster: grid.clusters[index], index, cells};
  });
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
  const columns = grid.columns.map(({name, appSet, project}) =>
    (value === undefined ? has(name) || has(appSet) || has(project) : new Map([['app', name], ['appSet', appSet], ['project', project]]).get(key) === value));
  return rows.flatMap((row) => {
    if (value === undefined ? has(row.cluster.name) : row.cluster.keys?.[key] === value) return [row];
    return keepCells(row, (column) => columns[column] ||
      (key === 'app' && grid.columns[column].perCluster === true && appName(grid.columns[column], row.cluster) === value));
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
