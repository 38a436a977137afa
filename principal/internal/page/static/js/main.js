// @ts-check
// Signs in, then shows the view that the address names.

import {API, Failure, request, sessionEvents} from './api.js';
import {showApp} from './app/view.js';
import {toast} from './confirm.js';
import {h} from './dom.js';
import {startFeed} from './feed.js';
import {showFleet} from './fleet/view.js';
import {button, empty, explain} from './parts.js';
import {ROOT, followLinks, onAddress, slot} from './router.js';
import {applyTheme, brand, showTopBar} from './topbar.js';
import {showApprovals} from './views/approvals.js';
import {showCluster} from './views/cluster.js';
import {showProblems} from './views/problems.js';
import {showRollouts} from './views/rollouts.js';

/** @import {Session} from './types.js' */

const top = /** @type {HTMLElement} */ (document.getElementById('top'));
const main = /** @type {HTMLElement} */ (document.getElementById('view'));

/** @type {[RegExp, string, (root: HTMLElement, signal: AbortSignal, ...names: string[]) => void][]} */
const routes = [
  [/^$/, 'Fleet', showFleet],
  [/^rollouts$/, 'Rollouts', showRollouts],
  [/^approvals$/, 'Approvals', showApprovals],
  [/^problems$/, 'Problems', showProblems],
  [/^clusters\/([\w.-]+)$/, '', showCluster],
  [/^clusters\/([\w.-]+)\/apps\/([^/]+)$/, '', showApp],
];

/** @param {AbortSignal} signal */
function showView(signal) {
  const root = h('div', {class: 'page'});
  main.replaceChildren(root);
  main.scrollTop = 0;
  main.focus({preventScroll: true});
  for (const [pattern, title, show] of routes) {
    const names = pattern.exec(location.pathname.slice(ROOT.length))?.slice(1).map(decodeURIComponent);
    if (names) {
      document.title = `${title || names.toReversed().join(' on ')} · Hubward`;
      return show(root, signal, ...names);
    }
  }
  root.append(empty('There is no such page', h('a', {href: ROOT}, 'Go to the fleet')));
}

/**
 * @param {string} title
 * @param {string} [reason]
 */
function showSignedOut(title, reason) {
  document.querySelector('dialog')?.close();
  top.replaceChildren(brand());
  main.replaceChildren(h('div', {class: 'page'}, h('div', {class: 'empty'},
    h('h1', {}, title), reason && h('p', {class: 'said'}, reason),
    h('p', {}, 'To sign in, run this with the kubeconfig that you use for the fleet:'), h('pre', {class: 'command'}, 'hubward ui'))));
}

/** @param {Session} session */
function run(session) {
  const running = new AbortController();
  const {signal} = running;
  sessionEvents.addEventListener('ended', (event) => {
    running.abort();
    showSignedOut('Your session has ended', event instanceof CustomEvent ? event.detail : undefined);
  }, {signal});
  const signOut = () => request(`${API}/session`, {method: 'DELETE'}).then(() => {
    running.abort();
    showSignedOut('You have signed out');
  }, (error) => toast(`You are still signed in: ${Failure.of(error).message}`));

  startFeed(signal);
  showTopBar(top, signal, session, signOut);
  const view = slot(signal);
  const follow = () => view(location.pathname, showView);
  onAddress(signal, follow);
  follow();
}

const codeInAddress = () => new URLSearchParams(location.hash.slice(1)).get('code');

async function start() {
  const code = codeInAddress();
  // The code must not stay in the address bar, where it would be copied along with a link.
  if (code) history.replaceState(null, '', location.pathname + location.search);
  try {
    run(await request(`${API}/session`, code ? {method: 'POST', body: {code}} : {}));
  } catch (error) {
    const failure = Failure.of(error);
    if (failure.code === 401) {
      showSignedOut('You are not signed in', failure.message.includes('no bearer token') ? undefined : failure.message);
    } else {
      top.replaceChildren(brand());
      main.replaceChildren(h('div', {class: 'page'}, explain(failure), h('p', {}, button('Try again', () => location.reload()))));
    }
  }
}

applyTheme();
followLinks();
addEventListener('hashchange', () => codeInAddress() && location.reload());
start();
