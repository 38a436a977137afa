// @ts-check
// How each state looks. Every one has a sign of its own, so that colour is never the only difference.

import {h} from './dom.js';
import {spaced} from './text.js';

/** @import {AppState} from './types.js' */
/** @typedef {{sign: string, tone: 'good'|'busy'|'idle'|'person'|'warn'|'bad'|'dead'}} Look */

/**
 * The most pressing first.
 * @type {Record<AppState, Look>}
 */
export const appLooks = {
  Failed: {sign: '✕', tone: 'bad'},
  Degraded: {sign: '!', tone: 'bad'},
  Held: {sign: '‖', tone: 'warn'},
  Suspended: {sign: '■', tone: 'warn'},
  Pinned: {sign: '↩', tone: 'warn'},
  Drifted: {sign: '≠', tone: 'warn'},
  Manual: {sign: '▸', tone: 'person'},
  Removing: {sign: '−', tone: 'person'},
  Unknown: {sign: '?', tone: 'dead'},
  Waiting: {sign: '…', tone: 'idle'},
  Pending: {sign: '○', tone: 'busy'},
  Progressing: {sign: '◐', tone: 'busy'},
  Healthy: {sign: '✓', tone: 'good'},
};

export const appStates = /** @type {AppState[]} */ (Object.keys(appLooks));

/** Rollouts, connections, problems, outcomes and events borrow the look of the nearest state of an app. */
const looks = new Map(Object.entries({
  ...appLooks,
  Complete: appLooks.Healthy, Soaking: appLooks.Progressing, AwaitingApproval: appLooks.Manual, Paused: appLooks.Held,
  Halted: appLooks.Failed, Aborted: appLooks.Removing,
  Connected: appLooks.Healthy, Disconnected: appLooks.Unknown, NotJoined: appLooks.Waiting, Revoked: appLooks.Failed,
  FailedWave: appLooks.Failed, Superseded: appLooks.Waiting, Removed: appLooks.Removing,
  Error: appLooks.Failed, Warning: {sign: '!', tone: 'warn'},
}));

/** @param {string} state */
const lookOf = (state) => looks.get(state) ?? appLooks.Unknown;

/**
 * @param {string} state
 * @param {string} [label]
 */
export function badge(state, label = spaced(state)) {
  const {sign, tone} = lookOf(state);
  return h('span', {class: `badge ${tone}`}, h('span', {'aria-hidden': 'true'}, sign), label);
}

/** @param {string} state */
export function mark(state) {
  const {sign, tone} = lookOf(state);
  return h('span', {class: `mark ${tone}`, role: 'img', 'aria-label': spaced(state), title: spaced(state)}, sign);
}
