// @ts-check
// Each of an app's values, the file and line that it came from, and what it overrode.

import {API, Failure, path, request} from '../api.js';
import {h, render} from '../dom.js';
import {empty, notice, shown, table} from '../parts.js';
import {position, sentence} from '../text.js';
import {problemTable} from '../views/problems.js';

/** @import {Reading} from '../api.js' */
/** @import {AppValues, Parent, TracedValue} from '../types.js' */

/**
 * @param {string} title
 * @param {string} unwritten Where a value with no file is from.
 * @param {TracedValue[]} values
 */
const section = (title, unwritten, values) => values.length > 0 && h('section', {key: title, class: 'card stack values'}, h('h2', {}, title),
  table(['Key', 'Value', 'From'], values.map((value) => ({key: value.key, cells: [
    h('code', {}, value.key),
    [h('code', {class: 'message'}, value.value), value.template && h('div', {class: 'dim'}, 'written as ', h('code', {}, value.template))],
    [
      value.file ? h('code', {}, position(value)) : h('span', {class: 'dim'}, unwritten),
      value.overrode?.map((lost) => h('div', {class: 'dim'}, 'overrode ', h('code', {}, lost.value), lost.file && [' from ', h('code', {}, position(lost))])),
    ],
  ]}))));

/** @param {Parent[]} parents */
const chain = (parents) => h('section', {key: 'parents', class: 'card stack values'}, h('h2', {}, 'Made by, from the root down'),
  table(['Parent', 'Written at'], parents.map((parent, depth) => ({key: String(depth), cells: [
    [parent.root ? 'root ' : 'app ', h('code', {}, parent.root ?? parent.app), parent.appSet && h('div', {class: 'dim'}, 'from AppSet ', h('code', {}, parent.appSet))],
    h('code', {}, position(parent)),
  ]}))));

/** @param {AppValues} traced */
const sections = ({withheld, parents, values, fields, keys, problems}) => [
  withheld && notice('idle', 'You see where each value is from, but not the value', `${sentence(withheld)}.`),
  problems.length > 0 && h('section', {class: 'card'}, problemTable(problems)),
  parents && chain(parents),
  section('Helm values', 'the template', values), section('The app’s fields', 'a default', fields), section('Keys of its row', 'the generator', keys),
  values.length + fields.length + keys.length === 0 && empty('No values', 'The control repo does not give this app at the moment.'),
];

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {string} cluster
 * @param {string} app
 */
export async function showValues(root, signal, cluster, app) {
  /** @param {Reading<AppValues>} reading */
  const draw = (reading) => render(root, shown(reading, sections));
  draw({});
  try {
    draw({data: await request(API + path`/clusters/${cluster}/apps/${app}/values`, {signal})});
  } catch (error) {
    draw({failure: Failure.of(error)});
  }
}
