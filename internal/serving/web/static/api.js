// The pages reach the services through the same HTTP routes as any other client.

export class Refusal extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Whether a request failed with one of these statuses. 0 is a server that did not answer. @type {(error: unknown, ...statuses: number[]) => boolean} */
export const isRefusal = (error, ...statuses) => error instanceof Refusal && statuses.includes(error.status);

// The token stays in this tab. It is never a cookie, so no other site can make a browser send it.
export const token = {
  get: () => sessionStorage.getItem("token") ?? "",
  /** @param {string} value */
  set: (value) => sessionStorage.setItem("token", value.trim()),
};

function lostServer() {
  return new Refusal(0, "The server cannot be reached.");
}

/** A body that breaks off is a TypeError, and one that is not JSON a SyntaxError. @param {Response} response */
const readJSON = (response) =>
  response.json().catch((error) => {
    throw error instanceof TypeError ? lostServer() : error;
  });

/** @type {(path: string, options: RequestInit) => Promise<Response>} */
async function send(path, options) {
  /** @type {Record<string, string>} */
  const headers = token.get() ? { "Authorization": "Bearer " + token.get(), "X-Grader-Token": token.get() } : {};
  for (let tries = 1;; tries++) {
    const response = await fetch(path, { ...options, headers, cache: "no-store" }).catch(() => {
      throw lostServer();
    });
    if (response.ok) return response;
    if (response.status === 429 && !options.method && tries < 4) {
      await pause(1000 * Number(response.headers.get("Retry-After") ?? 1));
      continue;
    }
    const body = await response.json().catch(() => ({}));
    throw new Refusal(response.status, body.message ?? body.detail ?? `The server answered ${response.status}.`);
  }
}

/** @param {number} milliseconds */
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** @type {(signal: AbortSignal) => Promise<unknown>} */
const nextVisibilityChange = (signal) =>
  new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true, signal }));

/**
 * Calls `update` again and again, until the signal aborts or `update` returns "stop".
 * It waits while the tab is hidden, and ends when the server refuses the token, since asking again cannot help.
 * @param {AbortSignal} signal
 * @param {object} steps
 * @param {() => Promise<"stop" | void>} steps.update
 * @param {() => number} steps.interval The milliseconds until the next call.
 * @param {(error: unknown) => void} steps.failed Not called again while the same failure lasts.
 * @param {boolean} [steps.atOnce] Whether the first call comes before the first interval.
 */
export async function poll(signal, { update, interval, failed, atOnce }) {
  let lastFailure = "";
  if (!atOnce) await pause(interval());
  for (;; await pause(interval())) {
    while (document.hidden) await nextVisibilityChange(signal);
    if (signal.aborted) return;
    try {
      if (await update() === "stop") return;
      lastFailure = "";
    } catch (error) {
      if (String(error) !== lastFailure) failed(error);
      lastFailure = String(error);
      if (isRefusal(error, 401)) return;
    }
  }
}

/** @type {(...parts: (string | number)[]) => string} */
export const path = (...parts) => parts.map(encodeURIComponent).join("/");

/** @type {<T>(path: string, signal?: AbortSignal, query?: Record<string, string>) => Promise<T>} */
export const get = async (path, signal, query) => readJSON(await send(query ? `${path}?${new URLSearchParams(query)}` : path, { signal }));

/** @type {<T>(path: string, body?: object) => Promise<T>} */
export const post = async (path, body) => readJSON(await send(path, { method: "POST", body: body && JSON.stringify(body) }));

/** @type {<T>(path: string, signal: AbortSignal, size?: number, query?: Record<string, string>) => AsyncGenerator<T>} */
export async function* pages(path, signal, size, query) {
  let page_token = "";
  do {
    const page = await get(path, signal, { ...query, page_token, ...size && { page_size: String(size) } });
    yield page;
    page_token = page.next_page_token;
  } while (page_token);
}

/** @type {(path: string, name: string) => Promise<void>} */
export async function download(path, name) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await (await send(path, {})).blob());
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
