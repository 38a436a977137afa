// @ts-check
// Small pieces that several views are made of.

import {h} from './dom.js';
import {param, setParams} from './router.js';
import {count, sentence, short} from './text.js';

/** @import {Failure, Reading} from './api.js' */
/** @import {Child} from './dom.js' */
/** @import {ObjectRef} from './types.js' */

export const loading = () => h('p', {class: 'loading', role: 'status'}, 'Loading…');

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export const empty = (title, ...advice) => h('div', {class: 'empty'}, h('h2', {}, title), h('p', {}, advice));

/**
 * @param {string} tone
 * @param {string} title
 * @param {Child[]} body
 */
export const notice = (tone, title, ...body) =>
  h('div', {key: title, class: `notice ${tone}`, role: tone === 'bad' ? 'alert' : 'note'}, h('strong', {}, title), body.map((part) => part && h('p', {}, part)));

/**
 * Says in plain words why a request failed, and then what the server said.
 * @param {Failure} failure
 */
export function explain({code, message}) {
  const said = h('span', {class: 'said'}, message);
  if (code === 0) return notice('warn', 'The principal cannot be reached', 'What is shown may be out of date.', said);
  if (code === 403) return notice('bad', 'You are not allowed to do this', 'The page has your own permissions, as kubectl does.', said);
  if (code === 404) return notice('idle', 'Not found', 'It does not exist, or no longer does.', said);
  if (code === 409) return notice('warn', 'This does not fit what is there now', sentence(message));
  if (code === 503 && message.includes('is offline')) {
    return notice('warn', 'The cluster’s agent is offline', 'Nothing can be read from the cluster until it reconnects.', said);
  }
  return notice('bad', code >= 502 ? 'There was no answer' : 'The request failed', said);
}

/**
 * Draws something that is followed: loading, failed, there, or there and out of date.
 * @template T
 * @param {Reading<T>} reading
 * @param {(data: T) => Child} draw
 */
export const shown = ({data, failure}, draw) => [h('div', {key: 'failure', class: 'trouble'}, failure && explain(failure)), data ? draw(data) : !failure && loading()];

/**
 * @param {string[]} headings
 * @param {{key: string, cells: Child[]}[]} rows
 */
export const table = (headings, rows) => h('div', {key: 'table', class: 'table'}, h('table', {},
  h('thead', {}, h('tr', {}, headings.map((heading) => h('th', {scope: 'col'}, heading)))),
  h('tbody', {}, rows.map(({key, cells}) => h('tr', {key}, cells.map((cell, i) => h('td', {'data-label': headings[i]}, cell)))))));

/**
 * @param {string} title
 * @param {Child[]} body
 */
export const card = (title, ...body) => h('section', {key: title, class: 'card stack'}, h('h2', {}, title), body);

/** @type {Record<string, string>} */
const exceptions = {Delete: ' is dropped', Move: ' stays, and passes to another app'};

/** @param {ObjectRef[]} objects */
export const objectTable = (objects) => table(['Kind', 'Namespace', 'Name', 'App'], objects.map(({group, kind, namespace, name, app, action}) => ({
  key: [group, kind, namespace, name].join('/'),
  cells: [[kind, group && h('span', {class: 'dim'}, `.${group}`)], namespace, [h('b', {}, name), action && exceptions[action]], app],
})));

/**
 * Leaves out the facts that have no value.
 * @param {Record<string, Child>} all
 */
export const facts = (all) => h('dl', {class: 'facts'},
  Object.entries(all).map(([name, value]) => value && h('div', {key: name}, h('dt', {}, name), h('dd', {}, value))));

/** @param {string} [hash] */
export const commit = (hash) => hash && h('code', {title: hash}, short(hash));

/**
 * @param {string} label
 * @param {{name: string, href: string, current: boolean}[]} all
 */
export const tabs = (label, all) => h('nav', {class: 'tabs', 'aria-label': label},
  all.map(({name, href, current}) => h('a', {key: name, href, 'aria-current': current && 'page'}, sentence(name))));

/**
 * @param {string} label
 * @param {() => unknown} onclick
 * @param {''|'primary'|'danger'} [kind]
 */
export const button = (label, onclick, kind = '') => h('button', {key: label, type: 'button', class: kind, onclick}, label);

/**
 * @param {string} label
 * @param {string} name The parameter that it sets.
 * @param {string[][]} options Each a value and its label.
 * @param {Record<string, string>} [reset]
 */
export const chooser = (label, name, options, reset) => h('label', {}, label,
  h('select', {name, onchange: ({target}) => target instanceof HTMLSelectElement && setParams({[name]: target.value, ...reset})},
    options.map(([value, text]) => h('option', {key: value, value, selected: value === param(name)}, text))));

/**
 * @param {Child[]} names The first few.
 * @param {number} total
 */
export const someNames = (names, total) => [
  names.map((name, i) => [i > 0 && ', ', name]), total > names.length && `${names.length > 0 ? ' and ' : ''}${count(total - names.length)} more`,
];

const diffTones = new Map([['-', 'bad'], ['+', 'good'], ['@', 'dim']]);

/** @param {string} diff */
export const diffLines = (diff) => h('pre', {class: 'code diff', tabindex: 0, 'aria-label': 'Difference'},
  diff.split(/(?<=\n)/).map((line) => h('span', {class: diffTones.get(line[0])}, line)));
