// A titled panel, which offers the calls that filled it as curl commands.

import { html, useId, useState } from "../lib/vendor.js";
import { Curl } from "./curl.js";

export function Card({ title, note, calls = [], tools, children }) {
  const [showsCurl, setShowsCurl] = useState(false);
  const id = useId();
  const toggle = () => setShowsCurl(!showsCurl);
  return html`<section class="card" aria-labelledby=${id}>
    <header>
      <h2 id=${id}>${title}</h2>
      ${tools}
      ${
        calls.length > 0 &&
        html`<button class="curl-toggle" aria-expanded=${showsCurl} onClick=${toggle}>curl</button>`
      }
      ${note && html`<p class="muted">${note}</p>`}
    </header>
    ${showsCurl && calls.map((call) => html`<${Curl} call=${call} />`)}
    ${children}
  </section>`;
}
