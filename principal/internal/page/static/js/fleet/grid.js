// @ts-check
// The grid of clusters by apps. Only what is in view is in the document, so a fleet's size does not matter.

import {h, render} from '../dom.js';
import {markFocus} from '../focus.js';
import {appLink, clusterLink} from '../router.js';
import {appLooks, badge, mark} from '../states.js';
import {plural, spaced} from '../text.js';
import {appName} from './model.js';

/** @import {Heading, Row, Sheet} from './model.js' */

/** @typedef {{element: HTMLElement, shows: string}} Drawn */

/** Sizes in pixels. With room to spare, cells say their state in words. */
const roomy = {cell: 132, line: 40, head: 40};
const dense = {cell: 24, line: 24, head: 132};
const letterWidth = 8;
/** The names take no more than half of a narrow screen. */
const widestName = 248;
/** A name that does not fit loses its middle, since it is the end that tells it from its neighbours. */
const keptEnd = 6;
/** What is drawn moves in blocks of this many lines and columns, so most scrolling draws nothing. */
const block = 6;

/** @type {Record<string, [number, number]>} */
const moves = {
  ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1],
  PageUp: [-20, 0], PageDown: [20, 0], Home: [0, -Infinity], End: [0, Infinity],
};

/**
 * @param {number} value
 * @param {number} least
 * @param {number} most
 */
const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

/**
 * Returns the first index in view, and the one after the last.
 * @param {number} offset
 * @param {number} extent
 * @param {number} size
 */
const inView = (offset, extent, size) => [Math.floor(offset / size / block) * block, Math.ceil((offset + extent) / size / block) * block];

export class Grid {
  element = h('div', {class: 'grid', role: 'grid', tabindex: 0, 'aria-label': 'Clusters by apps. Move with the arrow keys, and open with Enter.'});
  /** @type {Sheet} */
  #sheet = {lines: [], columns: [], clusters: 0, counts: new Map()};
  #size = dense;
  #nameWidth = widestName;
  #headHeight = dense.head;
  /** Column -1 is the line's name. */
  #cursor = {line: 0, column: -1};
  #drawn = '';
  #toggle;
  #head = h('div', {class: 'head', role: 'row', 'aria-rowindex': 1});
  #body = h('div', {class: 'lines', role: 'rowgroup'});
  /**
   * The lines in the document, by their identity, each with all that it shows. One that is unchanged is left alone.
   * @type {Map<string, Drawn>}
   */
  #lines = new Map();

  /**
   * @param {AbortSignal} signal
   * @param {(group: string) => void} toggle Opens or closes a group.
   */
  constructor(signal, toggle) {
    this.#toggle = toggle;
    this.element.append(this.#head, this.#body);
    this.element.addEventListener('scroll', () => this.#draw(false), {passive: true});
    this.element.addEventListener('keydown', (event) => this.#press(event));
    const resizes = new ResizeObserver(() => requestAnimationFrame(() => this.#draw(false)));
    resizes.observe(this.element);
    signal.addEventListener('abort', () => resizes.disconnect());
  }

  /** @param {Sheet} sheet */
  show(sheet) {
    // The cursor stays on its cluster and app when the order changes, so that Enter opens what was chosen.
    const {line, column} = this.#cursor;
    const [chosenLine, chosenColumn] = [this.#sheet.lines[line], this.#sheet.columns[column]];
    if (chosenLine && this.element.contains(document.activeElement)) {
      const [down, right] = [sheet.lines.findIndex((other) => identity(other) === identity(chosenLine)), sheet.columns.findIndex(({name}) => name === chosenColumn?.name)];
      this.#cursor = {line: down < 0 ? line : down, column: right};
    }
    this.#sheet = sheet;
    this.#headHeight = clamp(sheet.columns.reduce((most, {name}) => Math.max(most, name.length + 2), 0) * letterWidth, roomy.head, dense.head);
    this.element.hidden = sheet.lines.length === 0;
    this.#draw(true);
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.key === 'Enter') this.element.querySelector('#cursor')?.querySelector('a')?.click();
    if (!Object.hasOwn(moves, event.key) || event.altKey || event.metaKey) return;
    event.preventDefault();
    const [down, right] = moves[event.key];
    this.#place(this.#cursor.line + down, this.#cursor.column + right);
    const {element} = this;
    const {cell, line, head} = this.#size;
    const [top, left] = [this.#cursor.line * line, this.#cursor.column * cell];
    element.scrollTop = clamp(element.scrollTop, top + line + head - element.clientHeight, top);
    element.scrollLeft = clamp(element.scrollLeft, left + cell + this.#nameWidth - element.clientWidth, left);
    this.#draw(true);
  }

  /**
   * @param {number} line
   * @param {number} column
   */
  #place(line, column) {
    this.#cursor = {line: clamp(line, 0, this.#sheet.lines.length - 1), column: clamp(column, -1, this.#sheet.columns.length - 1)};
  }

  /** @param {boolean} changed */
  #draw(changed) {
    const {element} = this;
    const {lines, columns} = this.#sheet;
    const nameWidth = this.#nameWidth = Math.min(widestName, Math.round(element.clientWidth / 2));
    this.#size = nameWidth + columns.length * roomy.cell <= element.clientWidth ? roomy : {...dense, head: this.#headHeight};
    const {cell, line, head} = this.#size;
    const [top, bottom] = inView(element.scrollTop, innerHeight, line);
    const [left, right] = inView(element.scrollLeft, element.clientWidth - nameWidth, cell);
    const frame = [nameWidth, cell, top, bottom, left, right].join();
    if (!changed && frame === this.#drawn) return;
    this.#drawn = frame;
    this.#place(this.#cursor.line, this.#cursor.column);

    const shown = columns.slice(left, right);
    element.className = `grid ${this.#size === roomy ? 'roomy' : 'dense'}${lines[0] && 'group' in lines[0] ? ' grouped' : ''}`;
    element.style.cssText = `--cell: ${cell}px; --line: ${line}px; --head: ${head}px; --name: ${nameWidth}px;
      --skipped: ${left * cell}px; --width: ${nameWidth + columns.length * cell}px; --height: ${head + lines.length * line}px`;
    element.ariaRowCount = String(lines.length + 1);
    element.ariaColCount = String(columns.length + 1);
    element.setAttribute('aria-activedescendant', 'cursor');
    render(this.#head,
      h('div', {class: 'name', role: 'columnheader'}, `${plural(this.#sheet.clusters, 'cluster')} × ${plural(columns.length, 'app')}`),
      shown.map(({name}, i) => h('div', {key: name, class: 'cell', role: 'columnheader', 'aria-colindex': left + i + 2, title: name}, h('span', {}, fitted(name)))));

    const layout = [nameWidth < widestName, cell, left, shown.map(({name}) => name)].join();
    this.#setLines(new Map(lines.slice(top, bottom).map((content, i) => {
      const shows = JSON.stringify([
        layout, top + i, top + i === this.#cursor.line && this.#cursor.column, nameKey(content),
        shown.map(({index}) => [content.cells.get(index), isWarned(content, index)]),
      ]);
      // A line that changes keeps its element, or a click that had begun on it would be lost.
      const drawn = this.#lines.get(identity(content));
      const row = drawn?.element ?? h('div', {class: 'cluster' in content ? 'line' : 'line heading', role: 'row'});
      if (drawn?.shows !== shows) {
        row.ariaRowIndex = String(top + i + 2);
        render(row, this.#cells(content, top + i, shown, left));
      }
      return [identity(content), {element: row, shows}];
    })));
    this.#body.style.cssText = `height: ${lines.length * line}px; padding-top: ${top * line}px`;
  }

  /** @param {Map<string, Drawn>} wanted */
  #setLines(wanted) {
    const restoreFocus = markFocus();
    this.#lines.forEach(({element}, key) => wanted.has(key) || element.remove());
    let next = this.#body.firstElementChild;
    for (const {element: line} of wanted.values()) {
      if (line === next) next = line.nextElementSibling;
      else this.#body.insertBefore(line, next);
    }
    this.#lines = wanted;
    restoreFocus();
  }

  /**
   * @param {Row|Heading} content
   * @param {number} line
   * @param {Sheet['columns']} columns
   * @param {number} left The place of the first of them.
   */
  #cells(content, line, columns, left) {
    /** @param {number} column */
    const id = (column) => line === this.#cursor.line && column === this.#cursor.column && 'cursor';
    const cluster = 'cluster' in content ? content.cluster : undefined;
    return [
      h('div', {class: 'name', role: 'rowheader', id: id(-1)}, 'cluster' in content ? clusterName(content, this.#nameWidth < widestName) : this.#groupName(content)),
      columns.map((column, i) => {
        const state = content.cells.get(column.index);
        const app = cluster && appName(column, cluster);
        const label = cluster ? `${app} on ${cluster.name}: ${state}` : `${column.name}, at worst: ${state}`;
        const title = isWarned(content, column.index) ? `${label}, with a warning` : label;
        return h('div', {key: column.name, class: title === label ? 'cell' : 'cell warned', role: 'gridcell', 'aria-colindex': left + i + 2, id: id(left + i)}, state &&
          h('a', {class: appLooks[state].tone, href: cluster && app && appLink(cluster.name, app), tabindex: cluster && -1, title, 'aria-label': label},
            this.#size === roomy ? `${appLooks[state].sign}\u2002${state}` : appLooks[state].sign));
      }),
    ];
  }

  /** @param {Heading} heading */
  #groupName({group, size, closed}) {
    return [
      h('a', {role: 'button', 'aria-expanded': String(!closed), title: group, onclick: () => this.#toggle(group)}, group),
      h('span', {class: 'dim'}, plural(size, 'cluster')),
    ];
  }
}

/** @param {Row|Heading} line */
const identity = (line) => ('cluster' in line ? line.cluster.name : `group ${line.group}`);

/**
 * @param {Row|Heading} line
 * @param {number} column
 */
const isWarned = (line, column) => 'warned' in line && line.warned.has(column);

/** @param {Row} row */
const awaitsApproval = ({cluster}) => cluster.plans?.some(({approval}) => !approval);

/** @param {Row|Heading} line */
const nameKey = (line) => ('cluster' in line
  ? [line.cluster.name, line.cluster.connection, line.cluster.message, awaitsApproval(line)]
  : [line.group, line.size, line.closed]);

/** @param {string} name */
const fitted = (name) => (name.length > 2 * keptEnd ? [h('span', {class: 'start'}, name.slice(0, -keptEnd)), name.slice(-keptEnd)] : name);

/**
 * @param {Row} row
 * @param {boolean} narrow
 */
function clusterName(row, narrow) {
  const {name, connection, message} = row.cluster;
  const [state, label] = connection === 'Connected'
    ? [awaitsApproval(row) && 'AwaitingApproval', 'Approval']
    : [connection, connection === 'Disconnected' ? 'Offline' : spaced(connection)];
  return [
    h('a', {href: clusterLink(name), tabindex: -1, title: message ? `${name}: ${message}` : name}, fitted(name)),
    state && (narrow ? mark(state) : badge(state, label)),
  ];
}
