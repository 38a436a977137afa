// @ts-check
// The contents that an app has had on its cluster, and what people did to it.

import {path, poll} from '../api.js';
import {ago} from '../clock.js';
import {h, render} from '../dom.js';
import {rollBack} from '../orders/dialogs.js';
import {button, card, commit, notice, shown, table} from '../parts.js';
import {badge} from '../states.js';
import {sentence, short} from '../text.js';
import {entryTable} from '../views/history.js';

/** @import {Reading} from '../api.js' */
/** @import {AppHistory, Revision} from '../types.js' */

const refreshMs = 5000;

/**
 * @param {Revision} revision
 * @param {((id: string) => void)|false} goBack
 */
const revisionRow = ({id, at, commit: brought, cause, outcome, message, current}, goBack) => ({
  key: `${id} ${at}`,
  cells: [
    ago(at), id && h('code', {title: id}, short(id)),
    [brought && h('p', {class: 'message'}, commit(brought.sha), ' ', brought.subject), cause && h('p', {class: 'message dim'}, sentence(cause))],
    brought?.author, [outcome && badge(outcome), message && h('p', {class: 'message dim'}, message)],
    current ? h('b', {}, 'Present') : id && goBack && button('Roll back to this…', () => goBack(id)),
  ],
});

/**
 * @param {HTMLElement} root
 * @param {AbortSignal} signal
 * @param {{cluster: string, app: string, news: EventTarget, mayRollBack: boolean}} subject
 */
export function showAppHistory(root, signal, {cluster, app, news, mayRollBack}) {
  const goBack = mayRollBack && ((/** @type {string} */ id) => rollBack({cluster, app}, id));
  /** @param {AppHistory} past */
  const sections = ({revisions, entries, unknown}) => [
    unknown && notice('warn', 'Only the hub’s part is shown', sentence(unknown)),
    revisions.length > 0 && card('Contents', table(['When', 'ID', 'Commit', 'Author', 'Outcome', ''], revisions.map((revision) => revisionRow(revision, goBack)))),
    entries.length > 0 && card('What was done', entryTable(entries, false)),
  ];
  /** @param {Reading<AppHistory>} reading */
  const draw = (reading) => render(root, shown(reading, sections));
  draw({});
  poll(path`/clusters/${cluster}/apps/${app}/history`, signal, refreshMs, draw, news);
}
