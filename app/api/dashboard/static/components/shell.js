// The frame around every view.

import { apiKey } from "../lib/api.js";
import { link } from "../lib/route.js";
import { html, useEffect, useRef } from "../lib/vendor.js";

export function Shell({ views, current, onKeyChange, children }) {
  const main = useRef();
  useEffect(() => {
    document.title = current ? `${current.title} · Penchant` : "Penchant";
    // As after loading a page, the next Tab goes to the start of the content.
    main.current.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [current]);

  function forgetKey() {
    apiKey.forget();
    onKeyChange();
  }

  return html`<header class="masthead">
      <a class="brand" href="#/"><img src="dashboard/icon.svg" alt="" />Penchant</a>
      <nav aria-label="Views">
        ${views.map(
          (view) => html`<a href=${link(view.name)} aria-current=${view === current && "page"}>
            ${view.title}
          </a>`,
        )}
      </nav>
      <div class="row">
        ${apiKey.read() && html`<button class="quiet" onClick=${forgetKey}>Forget key</button>`}
        <a href="docs">API docs</a>
      </div>
    </header>
    <main ref=${main} tabindex="-1">${children}</main>`;
}

export function Heading({ title, lead, children }) {
  return html`<div class="heading">
    <div>
      <h1>${title}</h1>
      <p class="muted">${lead}</p>
    </div>
    ${children}
  </div>`;
}
