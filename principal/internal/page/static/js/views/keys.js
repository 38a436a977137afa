// @ts-check
// Age keys: the files that clusters cannot decrypt, and the recipients that a cluster has.

import {h} from '../dom.js';
import {card, table} from '../parts.js';
import {clusterLink} from '../router.js';
import {count, sentence} from '../text.js';

/** @import {FleetStatus, Keyring} from '../types.js' */

/** @param {string[]} clusters */
const links = (clusters) => h('span', {class: 'names'}, clusters.map((cluster) => h('a', {href: clusterLink(cluster)}, cluster)));

/** @param {FleetStatus} fleet */
export function keyTrouble({missingKeys = [], keyProblems = []}) {
  return [
    missingKeys.length > 0 && card('Files that clusters cannot decrypt', table(['File', 'Cause', 'Apps', 'Clusters'],
      missingKeys.map(({file, secret, encryptedFor, apps, appCount, clusters}) => ({key: `${file} ${secret} ${encryptedFor}`, cells: [
        h('code', {}, file), h('span', {class: 'message'}, `Secret ${secret} has no key for it. It is encrypted for ${encryptedFor}.`),
        apps.join(', ') + (appCount > apps.length ? ` and ${count(appCount - apps.length)} more` : ''), links(clusters),
      ]})))),
    keyProblems.length > 0 && card('In key Secrets', table(['Secret', 'Problem', 'Clusters'], keyProblems.map(({secret, message, clusters}) => ({
      key: `${secret} ${message}`, cells: [h('code', {}, secret), h('span', {class: 'message'}, sentence(message)), links(clusters)],
    })))),
  ];
}

/** @param {Keyring} [keyring] */
export function keyringCard(keyring) {
  const secrets = keyring?.secrets.filter(({recipients, problem}) => recipients || problem) ?? [];
  return secrets.length > 0 && card('Age recipients', table(['Secret', 'Recipients'], secrets.map(({name, recipients, problem}) => ({key: name, cells: [
    h('code', {}, name),
    [recipients?.map((recipient) => h('p', {key: recipient, class: 'message'}, h('code', {}, recipient))), problem && h('p', {class: 'message'}, sentence(problem))],
  ]}))));
}
