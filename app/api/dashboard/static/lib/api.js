// Calls to the service. A call is plain data, so that it can be both sent and shown as curl.

const KEY = "penchant-key";
const UNREACHABLE = "The service does not answer. Check that it is running.";

export const apiKey = {
  read: () => sessionStorage.getItem(KEY),
  keep: (key) => sessionStorage.setItem(KEY, key),
  forget: () => sessionStorage.removeItem(KEY),
};

export const get = (path, query) => ({ method: "GET", path, query });
export const post = (path, body, query) => ({ method: "POST", path, body, query });
export const put = (path, body) => ({ method: "PUT", path, body });
export const remove = (path, query) => ({ method: "DELETE", path, query });
export const modelPath = (name, rest = "") => `/models/${encodeURIComponent(name)}${rest}`;

class ApiError extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

/** A query string without the values that are unset. */
export function queryString(values = {}) {
  const given = Object.entries(values).filter(([, value]) => value != null && value !== "");
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

/** Relative to the page, so that a proxy may serve both under a prefix. */
export function urlOf({ path, query }) {
  return new URL(`.${path}${queryString(query)}`, document.baseURI).href;
}

function headers() {
  return apiKey.read() ? { Authorization: `Bearer ${apiKey.read()}` } : {};
}

function refusal(status, text) {
  try {
    return new ApiError(status, JSON.parse(text).detail);
  } catch {
    // A proxy's error page.
    return new ApiError(status, `The service answered with status ${status}.`);
  }
}

async function respond(call, signal) {
  const options = { method: call.method, body: JSON.stringify(call.body), headers: headers() };
  const response = await fetch(urlOf(call), { ...options, signal }).catch(() => {
    throw new ApiError(0, UNREACHABLE);
  });
  if (!response.ok) throw refusal(response.status, await response.text());
  return response;
}

export async function send(call, signal) {
  return (await respond(call, signal)).json();
}

/** A plain link could not carry the key. */
export async function download(call, name) {
  const href = URL.createObjectURL(await (await respond(call)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  URL.revokeObjectURL(href);
}

/** Sends `call.file`. Unlike fetch, XMLHttpRequest tells how much has gone. */
export function upload(call, onProgress) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(call.method, urlOf(call));
    const all = { ...headers(), "Content-Type": "application/octet-stream" };
    for (const [name, value] of Object.entries(all)) request.setRequestHeader(name, value);
    request.upload.onprogress = (event) => onProgress(event.loaded / (event.total || 1));
    request.onerror = () => reject(new ApiError(0, UNREACHABLE));
    request.onload = () => {
      if (request.status < 300) resolve(JSON.parse(request.responseText));
      else reject(refusal(request.status, request.responseText));
    };
    request.send(call.file);
  });
}
