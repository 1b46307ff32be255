// Empty, loading and failed: how each looks, everywhere.

import { html } from "../lib/vendor.js";

export function Empty({ title, children }) {
  return html`<div class="empty">
    <p>${title}</p>
    ${children}
  </div>`;
}

export function Problem({ error, onRetry }) {
  if (!error) return null;
  return html`<div class="notice bad spread" role="alert">
    <span>${error.message ?? error}</span>
    ${onRetry && html`<button type="button" onClick=${onRetry}>Try again</button>`}
  </div>`;
}

/** Its child is a function of the query's data. */
export function Loaded({ query, children: show }) {
  const waiting = !query.data && !query.error;
  return html`<${Problem} error=${query.error} onRetry=${query.retry} />
    ${waiting && html`<p class="loading" role="status">Loading…</p>`}
    ${query.data && show(query.data)}`;
}

const TONES = { ready: "good", live: "good", failed: "bad", training: "busy", "held back": "warn" };

export function Badge({ children: text }) {
  return html`<span class="badge ${TONES[text] ?? ""}">${text}</span>`;
}
