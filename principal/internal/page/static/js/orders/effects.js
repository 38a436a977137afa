// @ts-check
// What a suspension, a rollback or a resume would do, for each group of clusters.

import {h} from '../dom.js';
import {commit, diffLines, notice, someNames} from '../parts.js';
import {count, plural, sentence, short} from '../text.js';

/** @import {Effect, ObjectChange, Revision} from '../types.js' */

const namedClusters = 8;
/** More diffs than this start folded. */
const openDiffs = 3;
const verbs = {Create: 'Creates', Update: 'Changes', Delete: 'Deletes', RunHook: 'Runs the hook'};

/** @param {Revision} revision */
const revisionName = ({id, commit: brought}) => (brought ? [commit(brought.sha), ' ', brought.subject] : id ? ['content ', h('code', {}, short(id))] : 'nothing');

/**
 * @param {ObjectChange} change
 * @param {boolean} open
 */
function changeBlock({action, object: {kind, namespace, name}, diff, withheld}, open) {
  const what = `${verbs[action]} ${kind} ${namespace ? `${namespace}/` : ''}${name}`;
  return diff
    ? h('details', {open}, h('summary', {}, what), diffLines(diff))
    : h('p', {}, what, withheld && h('span', {class: 'dim'}, ` (${withheld})`));
}

/** @param {Effect} effect */
function effectBlock({app, clusters, refusal, needless, unknown, notes = [], from, to, changes = [], changeCount = 0}) {
  return h('section', {class: 'effect stack'},
    h('b', {}, app && `${app} on `, clusters.length > 1 && `${plural(clusters.length, 'cluster')}: `, someNames(clusters.slice(0, namedClusters), clusters.length)),
    refusal && notice(needless ? 'idle' : 'warn', 'Nothing is done there', sentence(refusal)),
    unknown && notice('warn', 'What changes there is not known', sentence(unknown)),
    to && h('p', {}, from && ['From ', revisionName(from), h('br')], 'To ', revisionName(to)),
    notes.map((note) => h('p', {}, sentence(note))),
    changes.map((change) => changeBlock(change, changes.length <= openDiffs)),
    changeCount > changes.length && h('p', {class: 'dim'}, `And ${count(changeCount - changes.length)} more.`));
}

/** @param {Effect[]} effects */
export const effectBlocks = (effects) => effects.map(effectBlock);
