// Asks for the key, which stays in this tab only.

import { apiKey } from "../lib/api.js";
import { html } from "../lib/vendor.js";
import { Card } from "./card.js";
import { Field, Form } from "./form.js";
import { Problem } from "./states.js";

export function KeyPrompt({ onGiven }) {
  function keep({ key }) {
    apiKey.keep(key);
    onGiven();
  }

  const hint =
    "`PENCHANT_API_KEY`, or one from `penchant key create`. It is kept in this tab only.";
  return html`<div class="narrow">
    <${Card} title="This service needs a key">
      <${Form} onSubmit=${keep}>
        <${Problem} error=${apiKey.read() && "That key is unknown or revoked."} />
        <${Field} label="Key" hint=${hint} name="key" type="password" pattern="[!-~]+" required />
        <div class="row"><button class="primary">Continue</button></div>
      <//>
    <//>
  </div>`;
}
