// Chooses the view, once the service has answered.

import { KeyPrompt } from "./components/key.js";
import { Shell } from "./components/shell.js";
import { Empty, Loaded, Problem } from "./components/states.js";
import { link, redirect, useRoute } from "./lib/route.js";
import { Service, hasFeedback, useService, useServiceState } from "./lib/service.js";
import { html, render, useEffect, useErrorBoundary, useState } from "./lib/vendor.js";
import { Compare } from "./views/compare/index.js";
import { Models } from "./views/models/index.js";
import { Overview } from "./views/overview/index.js";
import { Playground } from "./views/playground/index.js";
import { Start } from "./views/start/index.js";

const VIEWS = [
  { name: "start", title: "Start", View: Start },
  { name: "overview", title: "Overview", View: Overview, needsData: true },
  { name: "models", title: "Models", View: Models },
  { name: "compare", title: "Compare", View: Compare, needsData: true },
  { name: "playground", title: "Playground", View: Playground, needsData: true },
];

function Page({ view, params }) {
  const { stats } = useService();
  const [crash, retry] = useErrorBoundary((error) => console.error(error));
  useEffect(() => {
    if (!view) redirect(hasFeedback(stats) ? "overview" : "start");
  });
  if (!view) return null;
  if (crash) return html`<${Problem} error=${crash} onRetry=${retry} />`;
  if (view.needsData && !hasFeedback(stats)) {
    return html`<${Empty} title="There are no ratings or events yet">
      <a class="button primary" href=${link("start")}>Add data</a>
    <//>`;
  }
  return html`<${view.View} params=${params} />`;
}

function Connected({ view, params, onKeyChange }) {
  const service = useServiceState(view);
  if (service.error?.status === 401) return html`<${KeyPrompt} onGiven=${onKeyChange} />`;
  return html`<${Loaded} query=${service}>
    ${(state) => html`<${Service.Provider} value=${state}>
      <${Page} key=${view?.name} view=${view} params=${params} />
    <//>`}
  <//>`;
}

function App() {
  const { name, params } = useRoute();
  const view = VIEWS.find((view) => view.name === name);
  // Nothing that was read under one key outlives it.
  const [session, setSession] = useState(0);
  const onKeyChange = () => setSession(session + 1);
  return html`<${Shell} views=${VIEWS} current=${view} onKeyChange=${onKeyChange}>
    <${Connected} key=${session} view=${view} params=${params} onKeyChange=${onKeyChange} />
  <//>`;
}

render(html`<${App} />`, document.getElementById("app"));
