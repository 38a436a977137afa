// @ts-check
// Signing in through the identity provider. The principal keeps all that is secret about it in cookies.

import {API, Failure, request} from './api.js';
import {h, render} from './dom.js';
import {button} from './parts.js';

/** Leaves for the provider, to come back to this view. */
export async function leaveForProvider() {
  /** @type {{url: string}} */
  const {url} = await request(`${API}/sso/start`, {method: 'POST', body: {view: location.pathname + location.search}, session: ''});
  location.assign(url);
}

/** @returns {Promise<HTMLElement|undefined>} A button that signs in, if the principal has a provider. */
export async function providerButton() {
  /** @type {{issuer?: string}} */
  const {issuer} = await request(`${API}/sso`, {session: ''}).catch(() => ({}));
  if (!issuer) return undefined;
  const refusal = h('p', {class: 'said', role: 'alert'});
  const signIn = () => leaveForProvider().catch((error) => render(refusal, Failure.of(error).message));
  return h('div', {}, h('p', {}, button(`Sign in with ${new URL(issuer).host}`, signIn, 'primary')), refusal);
}
