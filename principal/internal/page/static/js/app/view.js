// @ts-check
// One app on one cluster: where it comes from and how it is, above its resources, values or history.

import {path, watch} from '../api.js';
import {left} from '../clock.js';
import {h, render, replace} from '../dom.js';
import {orderNotice} from '../orders/notices.js';
import {commit, facts, notice, shown, tabs} from '../parts.js';
import {ROOT, appLink, clusterLink, fleetLink, onAddress, param, slot} from '../router.js';
import {appLooks, badge} from '../states.js';
import {connectionNotice} from '../views/cluster.js';
import {controls} from './controls.js';
import {showAppHistory} from './history.js';
import {showResources} from './resources.js';
import {holdStill} from './steady.js';
import {showValues} from './values.js';

/** @import {Reading} from '../api.js' */
/** @import {AppDetails, Source} from '../types.js' */

const parts = ['resources', 'values', 'history'];

/** @param {Source} source */
const sourceLine = ({kind, repoURL, targetRevision, path: directory, chart}) => h('div', {},
  h('code', {}, chart || directory || '.'), ' ',
  h('span', {class: 'dim'}, `${kind ? `(${kind}) ` : ''}in ${repoURL || 'the control repo'}${targetRevision ? ` at ${targetRevision}` : ''}`));

/** @param {AppDetails} app */
function summary(app) {
  const {cluster, state, message, reported, syncPolicy: policy, dependsOn} = app;
  const healthDiffers = reported?.healthMessage && reported.healthMessage !== message;
  return [
    facts({
      Runs: commit(app.runningCommit), 'Should run': app.commit !== app.runningCommit && commit(app.commit),
      Window: app.opens && ['closed, ', left(app.opens)],
      Source: app.sources?.map(sourceLine), Namespace: app.namespace,
      AppSet: app.appSet && h('a', {href: fleetLink({q: `appSet=${app.appSet}`})}, app.appSet), Project: app.project,
      Policy: policy && [policy.manual ? 'manual' : 'automatic', policy.selfHeal && 'self-heal', policy.prune && 'prune'].filter(Boolean).join(', '),
      'Progress timeout': policy?.progressTimeout === '0s' ? 'none' : policy?.progressTimeout,
      'Depends on': dependsOn && h('span', {class: 'names'}, dependsOn.map((other) => h('a', {href: appLink(cluster, other)}, other))),
      'Last report': reported && `${reported.sync}, ${reported.health.toLowerCase()}`,
    }),
    h('div', {class: 'trouble'},
      connectionNotice(app.connection),
      orderNotice(app.suspension, Boolean(reported?.suspension)), orderNotice(app.pin, reported?.pin === app.pin?.id),
      message && state !== 'Unknown' && notice(appLooks[state].tone, state, h('span', {class: 'message'}, message), healthDiffers && reported.healthMessage),
      reported?.warnings && notice('warn', 'Warnings', ...reported.warnings)),
  ];
}

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {string} cluster
 * @param {string} name
 */
export function showApp(root, signal, cluster, name) {
  const [head, body] = [h('div', {class: 'stack'}), h('div')];
  root.classList.add('wide');
  root.append(head, body);
  const section = slot(signal);
  // The resources are read again whenever the app is reported on, so that they do not contradict its banner.
  const news = new EventTarget();
  /** @type {Reading<AppDetails>} */
  let app = {};
  const draw = () => {
    const {data} = app;
    const part = parts.find((known) => known === param('tab')) ?? parts[0];
    const denied = data?.deniedProxyVerbs ?? [];
    const closed = denied.includes('get');
    holdStill(body.querySelector('.resources'), () => render(head,
      h('div', {class: 'spread'},
        h('h1', {}, h('a', {class: 'crumb', href: ROOT}, 'Fleet'), h('a', {class: 'crumb', href: clusterLink(cluster)}, cluster), name, data && badge(data.state)),
        data && controls(data)),
      shown(app, summary),
      data && tabs('Parts of the app', parts.filter((each) => !closed || each !== 'values')
        .map((each) => ({name: each, href: appLink(cluster, name) + (each === parts[0] ? '' : `?tab=${each}`), current: each === part})))));
    section(data ? `${data.connection} ${part} ${part === 'values' && data.commit} ${denied} ${data.denied}` : '', (running) => {
      const content = h('div', {class: 'stack'});
      replace(body, content);
      if (!data) return;
      if (part === 'history') showAppHistory(content, running, {cluster, app: name, news, mayRollBack: !data.denied?.includes('rollback')});
      else if (closed) content.append(notice('idle', 'Its resources and values are not shown', `They take access to ${cluster} through the proxy, which a project’s role does not give.`));
      else if (part === 'values') showValues(content, running, cluster, name);
      else showResources(content, running, {cluster, app: name, news, denied});
    });
  };
  onAddress(signal, draw);
  draw();
  watch(path`/clusters/${cluster}/apps/${name}`, signal, (/** @type {Reading<AppDetails>} */ reading) => {
    app = reading;
    news.dispatchEvent(new Event('change'));
    draw();
  });
}
