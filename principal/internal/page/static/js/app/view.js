// @ts-check
// One app on one cluster: where it comes from and how it is, above its resources or its values.

import {API, path, request, watch} from '../api.js';
import {confirm} from '../confirm.js';
import {h, render, replace} from '../dom.js';
import {button, commit, facts, notice, shown, tabs} from '../parts.js';
import {ROOT, appLink, clusterLink, fleetLink, onAddress, param, slot} from '../router.js';
import {appLooks, badge} from '../states.js';
import {connectionNotice} from '../views/cluster.js';
import {showResources} from './resources.js';
import {holdStill} from './steady.js';
import {showValues} from './values.js';

/** @import {Reading} from '../api.js' */
/** @import {AppDetails, Source} from '../types.js' */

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
      Source: app.sources?.map(sourceLine), Namespace: app.namespace,
      AppSet: app.appSet && h('a', {href: fleetLink({q: `appSet=${app.appSet}`})}, app.appSet), Project: app.project,
      Policy: policy && [policy.manual ? 'manual' : 'automatic', policy.selfHeal && 'self-heal', policy.prune && 'prune'].filter(Boolean).join(', '),
      'Progress timeout': policy?.progressTimeout === '0s' ? 'none' : policy?.progressTimeout,
      'Depends on': dependsOn && h('span', {class: 'names'}, dependsOn.map((other) => h('a', {href: appLink(cluster, other)}, other))),
      'Last report': reported && `${reported.sync}, ${reported.health.toLowerCase()}`,
    }),
    h('div', {class: 'trouble'},
      connectionNotice(app.connection),
      message && state !== 'Unknown' && notice(appLooks[state].tone, state, h('span', {class: 'message'}, message), healthDiffers && reported.healthMessage),
      reported?.warnings && notice('warn', 'Warnings', ...reported.warnings)),
  ];
}

/** @param {AppDetails} seen */
function sync({cluster, name: app, wanted, connection, commit: wantedCommit}) {
  const warning = () => notice('bad', 'What relies on the old values may stop working',
    'Every password, key and certificate that the chart generated is replaced, and the old ones are lost. A database that was set up with the old password will refuse the new one.');
  /** @type {HTMLInputElement} */
  const regenerate = h('input', {type: 'checkbox', onchange: () => render(caution, regenerate.checked && warning())});
  const caution = h('div', {class: 'trouble'});
  confirm({
    title: `Sync ${app} on ${cluster}?`, verb: 'Sync',
    body: [
      h('p', {}, 'The agent renders and applies the app', wantedCommit && [' as of commit ', commit(wantedCommit)], ', even if it is manual. No guarded deletion is let through.'),
      h('label', {}, regenerate, 'Regenerate its passwords and certificates, and lose the old ones'), caution,
    ],
    act: async () => {
      const body = {apps: [app], wanted: {[app]: wanted ?? ''}, regenerate: regenerate.checked || undefined};
      await request(API + path`/clusters/${cluster}/sync`, {method: 'POST', body});
      return `Asked ${cluster} to sync ${app}${connection === 'Connected' ? '' : ' once its agent is back'}.`;
    },
  });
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
    const onValues = param('tab') === 'values';
    const denied = data?.deniedProxyVerbs ?? [];
    const closed = denied.includes('get');
    holdStill(body.querySelector('.resources'), () => render(head,
      h('div', {class: 'spread'},
        h('h1', {}, h('a', {class: 'crumb', href: ROOT}, 'Fleet'), h('a', {class: 'crumb', href: clusterLink(cluster)}, cluster), name, data && badge(data.state)),
        data && !data.readOnly && button('Sync…', () => sync(data))),
      shown(app, summary),
      data && !closed && tabs('Parts of the app', [
        {name: 'resources', href: appLink(cluster, name), current: !onValues},
        {name: 'values', href: `${appLink(cluster, name)}?tab=values`, current: onValues},
      ])));
    section(data ? `${data.connection} ${onValues && data.commit} ${denied}` : '', (running) => {
      const content = h('div', {class: 'stack'});
      replace(body, content);
      if (closed) content.append(notice('idle', 'Its resources and values are not shown', `They take access to ${cluster} through the proxy, which a project’s role does not give.`));
      else if (data && onValues) showValues(content, running, cluster, name);
      else if (data) showResources(content, running, {cluster, app: name, news, denied});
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
