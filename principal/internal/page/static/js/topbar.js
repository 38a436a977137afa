// @ts-check
// The bar at the top: the views, what in them needs a person, and who is signed in.

import {decisions, problemTally, stuckRollouts} from './attention.js';
import {h, render} from './dom.js';
import {onFleet} from './feed.js';
import {button, commit} from './parts.js';
import {projectChooser} from './project.js';
import {ROOT, onAddress} from './router.js';
import {count, sentence} from './text.js';

/** @import {Reading} from './api.js' */
/** @import {FleetGrid, Session} from './types.js' */

const themes = ['auto', 'light', 'dark'];
const theme = () => themes.find((name) => name === localStorage.getItem('theme')) ?? themes[0];

export function applyTheme() {
  document.documentElement.dataset.theme = theme();
}

export const brand = () => h('a', {class: 'brand', href: ROOT}, h('img', {src: `${ROOT}static/icon.svg`, alt: ''}), 'Hubward');

/**
 * @param {string} name
 * @param {string} view
 * @param {number} [waiting]
 * @param {string} [tone]
 */
function link(name, view, waiting = 0, tone = '') {
  const here = location.pathname.slice(ROOT.length).replace(/^clusters\/.*/, '');
  return h('a', {href: ROOT + view, 'aria-current': here === view && 'page'}, name, waiting > 0 && h('span', {class: `tally ${tone}`}, count(waiting)));
}

/** @param {FleetGrid} [fleet] */
function links(fleet) {
  const active = fleet?.rollouts.filter(({phase}) => phase !== 'Complete');
  const stuck = fleet && stuckRollouts(fleet).length > 0;
  const serious = stuck || fleet?.failures.length || fleet?.problems.some(({severity}) => severity === 'error');
  const waiting = fleet && decisions(fleet);
  return [
    link('Fleet', ''),
    link('Rollouts', 'rollouts', active?.length, stuck ? 'bad' : 'busy'),
    link('Approvals', 'approvals', waiting && waiting.waves.length + waiting.plans.length, 'person'),
    link('Problems', 'problems', fleet && problemTally(fleet), serious ? 'bad' : 'warn'),
    link('History', 'history', fleet?.orders?.length, 'warn'),
  ];
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {Session} session
 * @param {() => unknown} signOut
 */
export function showTopBar(root, signal, session, signOut) {
  /** @type {Reading<FleetGrid>} */
  let fleet = {};
  /** @type {string[]} */
  let projects = [];
  const nextTheme = () => {
    localStorage.setItem('theme', themes[(themes.indexOf(theme()) + 1) % themes.length]);
    applyTheme();
    draw();
  };
  const draw = () => {
    const live = fleet.data && !fleet.failure;
    render(root, brand(), h('nav', {'aria-label': 'Views'}, links(fleet.data)), h('div', {class: 'standing'},
      projectChooser(projects),
      h('span', {class: live ? 'pulse live' : 'pulse', role: 'status'}, live ? 'Live' : fleet.failure ? 'Not live' : 'Connecting'),
      h('span', {}, commit(fleet.data?.commit)),
      h('span', {class: 'user', title: session.groups && `Groups: ${session.groups.join(', ')}`}, session.user),
      h('button', {type: 'button', onclick: nextTheme}, `${sentence(theme())} theme`), button('Sign out', signOut)));
  };
  onAddress(signal, draw);
  onFleet(signal, (reading) => {
    fleet = reading;
    projects = reading.data ? reading.data.projects ?? [] : projects;
    draw();
  });
}
