// @ts-check
// What a person can do to a whole app.

import {API, path, request} from '../api.js';
import {confirm} from '../confirm.js';
import {h, render} from '../dom.js';
import {resume, rollBack, suspend} from '../orders/dialogs.js';
import {button, commit, notice} from '../parts.js';

/** @import {AppDetails} from '../types.js' */

/** @param {AppDetails} seen */
function sync({cluster, name: app, wanted, connection, commit: wantedCommit, awaits, denied = []}) {
  const warning = () => notice('bad', 'What relies on the old values may stop working',
    'Every password, key and certificate that the chart generated is replaced, and the old ones are lost. A database that was set up with the old password will refuse the new one.');
  /** @type {HTMLInputElement} */
  const regenerate = h('input', {type: 'checkbox', onchange: () => render(caution, regenerate.checked && warning())});
  const force = h('input', {type: 'checkbox', name: 'force'});
  const caution = h('div', {class: 'trouble'});
  confirm({
    title: `Sync ${app} on ${cluster}?`, verb: 'Sync', recorded: true,
    body: [
      h('p', {}, 'The agent renders and applies the app', wantedCommit && [' as of commit ', commit(wantedCommit)], ', even if it is manual. No guarded deletion is let through.'),
      awaits && !denied.includes('force') && h('label', {}, force, 'Force the change that waits past its window or wave'),
      h('label', {}, regenerate, 'Regenerate its passwords and certificates, and lose the old ones'), caution,
    ],
    act: async (reason) => {
      const body = {
        apps: [app], wanted: {[app]: wanted ?? ''}, awaits: awaits ? {[app]: awaits} : undefined, regenerate: regenerate.checked || undefined, force: force.checked || undefined, reason,
      };
      /** @type {{waiting?: {message: string}[], ordered?: {message: string}[]}} */
      const {waiting, ordered} = await request(API + path`/clusters/${cluster}/sync`, {method: 'POST', body});
      if (ordered) return `For ${app} on ${cluster}, ${ordered[0].message}.`;
      const still = waiting ? ` Its change still waits: ${waiting[0].message}.` : '';
      return `Asked ${cluster} to sync ${app}${connection === 'Connected' ? '' : ' once its agent is back'}.${still}`;
    },
  });
}

/** @param {AppDetails} seen */
export function controls(seen) {
  const {cluster, name: app, readOnly, denied = [], suspension, pin} = seen;
  // A whole cluster's suspension ends on the cluster's page.
  const suspended = Boolean(suspension?.app);
  return h('div', {class: 'actions'},
    (suspended || pin) && !denied.includes('resume') && button('Resume…', () => resume({cluster, app}), 'primary'),
    !suspended && !denied.includes('suspend') && button('Suspend…', () => suspend({cluster, app})),
    !denied.includes('rollback') && button('Roll back…', () => rollBack({cluster, app})),
    !readOnly && (seen.awaits || !(suspension || pin)) && button('Sync…', () => sync(seen)));
}
