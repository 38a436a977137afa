// @ts-check
// Requests to the principal: its JSON API, and clusters through its proxy. The browser adds the session's cookie.

export const API = '/hubward/v1';

const retryMs = 1500;
/** However much news there is, a question is not asked again sooner. */
const leastPauseMs = 200;
/** Several of a watch's heartbeats. */
const silenceMs = 20_000;

/** Fires 'ended', with the reason as its detail, when the principal no longer takes the session. */
export const sessionEvents = new EventTarget();

let shownSession = '';

/**
 * Ties all later requests to the session that this tab shows. The cookie is the whole browser's, and may come to be another's.
 * @param {string} id
 */
export function actAs(id) {
  shownSession = id;
}

export class Failure extends Error {
  /**
   * @param {number} code The HTTP status, or 0 if there was no answer.
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }

  /** @param {unknown} error */
  static of(error) {
    return error instanceof Failure ? error : new Failure(0, error instanceof Error ? error.message : String(error));
  }
}

/**
 * A template tag that escapes each name as one segment of a path.
 * @param {TemplateStringsArray} fixed
 * @param {string[]} names
 */
export const path = (fixed, ...names) => String.raw(fixed, ...names.map(encodeURIComponent));

/** @typedef {{method?: string, body?: object, type?: string, signal?: AbortSignal, session?: string}} Options */

/**
 * @param {string} url
 * @param {Options} options
 */
export async function send(url, {method = 'GET', body, type = 'application/json', signal, session = shownSession}) {
  const response = await fetch(url, {
    method, signal, cache: 'no-store', redirect: 'error',
    headers: {'Hubward-Page': '1', 'Hubward-Session': session, ...(body && {'Content-Type': type})},
    body: body && JSON.stringify(body),
  });
  if (response.ok) return response;
  const status = await response.json().catch(() => null);
  const failure = new Failure(response.status, String(status?.message || `The answer had status ${response.status}.`));
  // A cluster's 401 says nothing of the session.
  if (failure.code === 401 && response.headers.has('Hubward-Version')) {
    sessionEvents.dispatchEvent(new CustomEvent('ended', {detail: failure.message}));
  }
  throw failure;
}

/**
 * @template T
 * @param {string} url
 * @param {Options} [options]
 * @returns {Promise<T>}
 */
export async function request(url, options = {}) {
  return (await send(url, options)).json();
}

/**
 * Yields the whole lines of a stream, as many at a time as have come.
 * @param {Response} response
 */
export async function* linesOf(response) {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  let rest = '';
  for (let chunk = await reader?.read(); chunk && !chunk.done; chunk = await reader?.read()) {
    const lines = chunk.value.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? '';
    yield lines;
  }
  if (rest) yield [rest];
}

/** @param {number} ms */
const sleep = (ms) => new Promise((resume) => setTimeout(resume, ms));

/**
 * Calls attempt again and again, with a pause between, until the signal aborts.
 * @param {AbortSignal} signal
 * @param {number} pauseMs
 * @param {() => Promise<void>} attempt
 * @param {(failure: Failure) => void} fail
 * @param {EventTarget} [news] Its 'change' cuts short the pause after a success, also if it comes during the attempt.
 */
export async function repeat(signal, pauseMs, attempt, fail, news) {
  let changed = () => {};
  news?.addEventListener('change', () => changed(), {signal});
  while (!signal.aborted) {
    let pause = pauseMs;
    /** @type {Promise<void>[]} */
    const sooner = [new Promise((resume) => { changed = resume; })];
    try {
      await attempt();
    } catch (error) {
      const failure = Failure.of(error);
      if (!signal.aborted) fail(failure);
      // A refusal seldom ends soon, and each try is a line in an audit log.
      if (failure.code === 403) pause *= 10;
      sooner.pop();
    }
    await Promise.all([sleep(leastPauseMs), Promise.race([sleep(pause), ...sooner])]);
  }
}

/**
 * The last answer to something that is followed, and what is wrong now. Neither means that it is loading.
 * @template T
 * @typedef {{data?: T, failure?: Failure}} Reading
 */

/**
 * @template T
 * @param {Reading<T>} reading
 * @param {Failure} failure
 * @returns {Reading<T>} What is gone or forbidden is no longer shown; what is only out of reach is.
 */
export const failed = (reading, failure) => ({failure, data: [403, 404].includes(failure.code) ? undefined : reading.data});

/**
 * Follows a route of the API, across restarts of the principal.
 * @template T
 * @param {string} route
 * @param {AbortSignal} signal
 * @param {(reading: Reading<T>) => void} show
 */
export function watch(route, signal, show) {
  /** @type {Reading<T>} */
  let reading = {};
  repeat(signal, retryMs, async () => {
    const silence = new AbortController();
    const giveUp = () => silence.abort(new Error('The principal has stopped answering.'));
    let timer = setTimeout(giveUp, silenceMs);
    try {
      for await (const lines of linesOf(await send(`${API}${route}${route.includes('?') ? '&' : '?'}watch=true`, {signal: AbortSignal.any([signal, silence.signal])}))) {
        clearTimeout(timer);
        timer = setTimeout(giveUp, silenceMs);
        const latest = lines.findLast(Boolean);
        if (latest && !signal.aborted) show(reading = {data: JSON.parse(latest)});
      }
    } finally {
      clearTimeout(timer);
    }
  }, (failure) => show(reading = failed(reading, failure)));
}

/**
 * Follows what cannot be watched, by asking again while the tab is in view.
 * @template T
 * @param {string} route
 * @param {AbortSignal} signal
 * @param {number} everyMs
 * @param {(reading: Reading<T>) => void} show
 * @param {EventTarget} [news] Fires 'change' when the answer may have changed.
 */
export function poll(route, signal, everyMs, show, news) {
  /** @type {Reading<T>} */
  let reading = {};
  repeat(signal, everyMs, async () => {
    if (!document.hidden || !reading.data) show(reading = {data: await request(API + route, {signal})});
  }, (failure) => show(reading = failed(reading, failure)), news);
}
