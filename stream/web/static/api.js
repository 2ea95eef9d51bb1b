// Requests to the listener. Addresses are relative, so that a proxy may serve the page under a path.

/** The listener answered, and said no. */
export class Refusal extends Error {
  /**
   * @param {number} status
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/**
 * A successful response. Anything else is thrown as an error that is fit to show.
 * @param {string} path
 * @param {RequestInit} options
 */
export async function request(path, options = {}) {
  const unreachable = new Error("The listener cannot be reached.");
  const response = await fetch(`api/${path}`, options).catch(() => Promise.reject(unreachable));
  if (response.ok) return response;
  // An answer that is not JSON comes from a proxy.
  const { error } = await response.json().catch(() => Promise.reject(unreachable));
  throw new Refusal(response.status, error);
}

/**
 * @param {string} path
 * @param {AbortSignal} [signal]
 */
export async function get(path, signal) {
  return (await request(path, { signal })).json();
}

/**
 * @param {string} path
 * @param {object} body
 */
export async function post(path, body) {
  const headers = { "content-type": "application/json" };
  return (await request(path, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

/** @param {number} seconds */
export function pause(seconds) {
  return new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
}
