// @ts-check
// Signs in, then shows the view that the address names.

import {API, Failure, actAs, request, sessionEvents} from './api.js';
import {showApp} from './app/view.js';
import {startClock} from './clock.js';
import {toast} from './confirm.js';
import {h, render} from './dom.js';
import {startFeed} from './feed.js';
import {showFleet} from './fleet/view.js';
import {button, empty, explain} from './parts.js';
import {ROOT, followLinks, onAddress, slot} from './router.js';
import {leaveForProvider, providerButton} from './sso.js';
import {applyTheme, brand, showTopBar} from './topbar.js';
import {showApprovals} from './views/approvals.js';
import {showCluster} from './views/cluster.js';
import {showHistory} from './views/history.js';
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
  [/^history$/, 'History', showHistory],
  [/^clusters\/([\w.-]+)$/, '', showCluster],
  [/^clusters\/([\w.-]+)\/apps\/([^/]+)$/, '', showApp],
];

/** @param {AbortSignal} signal */
function showView(signal) {
  const root = h('div', {class: 'page'});
  main.replaceChildren(root);
  main.scrollTop = 0;
  scrollTo(0, 0);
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

const running = new AbortController();

/** Ends every request, and takes all that the session showed off the page. */
function stop() {
  running.abort();
  document.querySelector('dialog')?.remove();
  document.getElementById('toasts')?.replaceChildren();
  document.title = 'Hubward';
  top.replaceChildren(brand());
  main.replaceChildren();
}

/** The principal ends its refusal of a token that it issued with the command for one like it. */
const renewalIn = /^the token (?:expired at \S+|was revoked); .*?this makes a new one: (hubward kubeconfig .*)$/;

/** @param {string} [reason] */
function signInAdvice(reason = '') {
  /** @param {string} lines */
  const command = (lines) => h('pre', {class: 'command'}, lines);
  const [, renewal = 'hubward kubeconfig --context HUB --merge FILE'] = renewalIn.exec(reason) ?? [];
  // Whatever the principal has against the token, `hubward ui` would send the same one.
  return /\btoken\b/.test(reason)
    ? [
      h('p', {}, 'Your kubeconfig’s token no longer works. Make a new kubeconfig, with the management cluster’s context for HUB, and sign in with it:'),
      command(`${renewal.replace('--merge FILE', '--merge fleet.kubeconfig')}\nhubward ui --kubeconfig fleet.kubeconfig`),
    ]
    : [h('p', {}, 'To sign in, run this with the kubeconfig that you use for the fleet:'), command('hubward ui')];
}

/**
 * @param {string} title
 * @param {string} [reason]
 * @param {Session} [other] What the browser is signed in as, though this tab is not.
 */
function showSignedOut(title, reason, other) {
  stop();
  const ways = h('div', {}, other ? h('p', {}, button(`Continue as ${other.user}`, () => location.reload(), 'primary')) : signInAdvice(reason));
  main.append(h('div', {class: 'page'}, h('div', {class: 'empty'}, h('h1', {}, title), reason && h('p', {class: 'said'}, reason), ways)));
  main.focus();
  // With a provider, nobody needs a kubeconfig or a terminal.
  if (!other) providerButton().then((signIn) => signIn && ways.replaceChildren(signIn));
}

/** @param {string} message */
const reasonIn = (message) => (message.includes('no bearer token') ? undefined : message);

/** @returns {Promise<Session|undefined>} */
const browsersSession = () => request(`${API}/session`, {session: ''}).catch(() => undefined);

/**
 * A tab follows the same person into a new session by itself, and another person only when it is asked to.
 * @param {Session} session
 * @param {string} message
 */
async function showEnded(session, message) {
  showSignedOut('Your session has ended', reasonIn(message));
  const next = await browsersSession();
  if (next?.user === session.user && next.id !== session.id) location.reload();
  else if (next) showSignedOut('Your session has ended', reasonIn(message), next);
}

/** @param {Session} session */
function run(session) {
  const {signal} = running;
  if (signal.aborted) return;
  actAs(session.id);
  sessionEvents.addEventListener('ended', (event) => showEnded(session, event instanceof CustomEvent ? event.detail : ''), {signal});
  const signOut = () => request(`${API}/session`, {method: 'DELETE'}).then(
    () => showSignedOut('You have signed out'),
    (error) => signal.aborted || toast(`You are still signed in: ${Failure.of(error).message}`));

  startFeed(signal);
  showTopBar(top, signal, session, signOut);
  const view = slot(signal);
  const follow = () => view(location.pathname, showView);
  onAddress(signal, follow);
  follow();
}

/** @typedef {{code: string|null, sso: string|null}} Offer A code from `hubward ui`, or the provider's response, or 'start'. */

/** @returns {Offer|undefined} */
function offerInAddress() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  const [code, sso] = [fragment.get('code'), fragment.get('sso')];
  return code || sso ? {code, sso} : undefined;
}

/** An offer must not stay in the address bar, where it would be copied along with a link. */
function takeOffer() {
  const offer = offerInAddress();
  if (offer) history.replaceState(null, '', location.pathname + location.search);
  return offer;
}

/** @param {Offer} [offer] */
async function start(offer) {
  try {
    if (offer?.sso === 'start') await leaveForProvider();
    else if (offer?.sso) run(await request(`${API}/sso/session`, {method: 'POST', body: {response: offer.sso}}));
    else run(await request(`${API}/session`, offer ? {method: 'POST', body: {code: offer.code}} : {}));
  } catch (error) {
    const failure = Failure.of(error);
    // The provider's response works once, so there is no trying it again.
    if (failure.code === 401 || offer?.sso) {
      // The address may have been meant for another person, so the page does not go on by itself.
      const standing = offer ? await browsersSession() : undefined;
      showSignedOut(standing ? `This address does not work, but you are still signed in as ${standing.user}` : 'You are not signed in', reasonIn(failure.message), standing);
    } else {
      top.replaceChildren(brand());
      render(main, h('div', {class: 'page'}, explain(failure), h('p', {}, button('Try again', () => start(offer)))));
    }
  }
}

applyTheme();
followLinks();
startClock();
addEventListener('hashchange', () => offerInAddress() && location.reload());
// The back/forward cache keeps a page as it was left, and the session may end meanwhile.
addEventListener('pagehide', stop);
addEventListener('pageshow', (event) => event.persisted && location.reload());
start(takeOffer());
