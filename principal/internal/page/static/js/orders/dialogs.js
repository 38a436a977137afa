// @ts-check
// Suspend, roll back and resume. Each shows the principal's dry run, and then names that run's state.

import {API, Failure, request} from '../api.js';
import {confirm} from '../confirm.js';
import {h, render} from '../dom.js';
import {explain, loading} from '../parts.js';
import {plural} from '../text.js';
import {effectBlocks} from './effects.js';

/** @import {Child} from '../dom.js' */
/** @import {OrderAnswer, OrderCall} from '../types.js' */

/** @typedef {{app?: string, cluster: string}} Subject With no app, it is the whole cluster. */

const durations = [['', 'Until it is resumed'], ['30m', '30 minutes'], ['2h', '2 hours'], ['8h', '8 hours'], ['24h', 'A day']];

/**
 * Offers to widen an action from one cluster to many.
 * @param {string} cluster
 * @param {() => void} changed
 * @returns {{field: Child, where: () => OrderCall|undefined}}
 */
function whereChooser(cluster, changed) {
  const selector = h('input', {type: 'text', 'aria-label': 'Selector', placeholder: 'env=prod', spellcheck: 'false', hidden: true, onchange: changed});
  // Enter shows what the selector covers, and must not confirm it unseen.
  selector.onkeydown = (event) => {
    if (event.key !== 'Enter') return;
    event.preventDefault();
    selector.blur();
  };
  /** @type {HTMLSelectElement} */
  const menu = h('select', {name: 'where'},
    h('option', {value: 'one'}, `Only ${cluster}`), h('option', {value: 'some'}, 'Clusters that match…'), h('option', {value: 'all'}, 'Every cluster'));
  menu.onchange = () => {
    selector.hidden = menu.value !== 'some';
    changed();
  };
  const where = () => {
    if (menu.value === 'some') return selector.value.trim() ? {selector: selector.value} : undefined;
    return menu.value === 'all' ? {all: true} : {clusters: [cluster]};
  };
  return {field: h('div', {class: 'actions'}, h('label', {}, 'Where', menu), selector), where};
}

/** @param {OrderAnswer} answer */
function reach({effects}) {
  const clusters = [...new Set(effects.flatMap((effect) => (effect.refusal ? [] : effect.clusters)))];
  return clusters.length === 1 ? clusters[0] : plural(clusters.length, 'cluster');
}

/**
 * @param {{action: string, verb: string, title: string, intro: Child, call: OrderCall, cluster?: string, danger?: boolean,
 *   more?: () => OrderCall, asked: string}} question The cluster is where the person starts, if the call does not say where.
 */
function ask({action, verb, title, intro, call, cluster, danger, more, asked}) {
  const route = `${API}/${action}`;
  const preview = h('div', {class: 'stack effects', 'aria-live': 'polite'});
  /** @type {OrderCall|undefined} */
  let seen;
  let looking = new AbortController();
  const look = async () => {
    looking.abort();
    looking = new AbortController();
    const {signal} = looking;
    const where = chooser ? chooser.where() : {};
    seen = undefined;
    dialog?.allow(false);
    if (!where) return render(preview, h('p', {class: 'dim'}, 'Type a selector, and press Enter to see what it covers.'));
    render(preview, loading());
    try {
      /** @type {OrderAnswer} */
      const answer = await request(route, {method: 'POST', body: {...call, ...where, dryRun: true}, signal});
      seen = {...call, ...where, state: answer.state};
      render(preview, effectBlocks(answer.effects));
      dialog?.allow(answer.effects.some(({refusal}) => !refusal));
    } catch (error) {
      if (!signal.aborted) render(preview, explain(Failure.of(error)));
    }
  };
  const chooser = cluster === undefined ? undefined : whereChooser(cluster, look);
  const dialog = confirm({
    title, verb, danger, recorded: true, body: [intro, chooser?.field, preview],
    act: async (reason) => `Asked ${reach(await request(route, {method: 'POST', body: {...seen, ...more?.(), reason}}))} to ${asked}.`,
  });
  if (dialog) look();
}

/** @param {Subject} subject */
export function suspend({app, cluster}) {
  const lasting = h('select', {name: 'for'}, durations.map(([value, text]) => h('option', {value}, text)));
  const what = app ?? 'every app';
  ask({
    action: 'suspend', verb: 'Suspend', title: `Suspend ${what}?`, call: {app}, cluster, asked: `suspend ${what}`,
    intro: [h('p', {}, 'Nothing is applied, repaired or pruned, so a change by hand stays. Drift is still shown.'), h('label', {}, 'For', lasting)],
    more: () => ({for: lasting.value || undefined}),
  });
}

/**
 * @param {Subject & {app: string}} subject
 * @param {string} [to] A content's ID. By default, the healthy one before the present.
 */
export function rollBack({app, cluster}, to) {
  ask({
    action: 'rollback', verb: 'Roll back', title: `Roll ${app} back?`, danger: true, call: {app, to}, cluster, asked: `take ${app} back`,
    intro: h('p', {}, 'The earlier content stays until a commit changes what the two differ in, or someone resumes the app.'),
  });
}

/**
 * @param {Partial<Subject>} subject With no cluster, the order ends everywhere.
 * @param {string} [order]
 */
export function resume({app, cluster}, order) {
  const what = app ?? 'its apps';
  ask({
    action: 'resume', verb: 'Resume', title: `Resume ${app ?? cluster ?? 'these clusters'}?`, call: {app, order}, cluster, asked: `resume ${what}`,
    intro: h('p', {}, 'What git says is applied again, with the changes below.'),
  });
}
