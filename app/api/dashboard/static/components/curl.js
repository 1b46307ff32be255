// A call as a command for a POSIX shell. The key itself is never shown.

import { apiKey, urlOf } from "../lib/api.js";
import { html, useState } from "../lib/vendor.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function commandFor(call) {
  const parts = [
    "curl",
    call.method !== "GET" && `-X ${call.method}`,
    quoted(urlOf(call)),
    apiKey.read() && '-H "Authorization: Bearer $PENCHANT_API_KEY"',
    call.body && `-d ${quoted(JSON.stringify(call.body))}`,
    call.file && `--data-binary @${quoted(call.file.name)}`,
  ];
  return parts.filter(Boolean).join(" ");
}

export function Curl({ call }) {
  const command = commandFor(call);
  const [copied, setCopied] = useState();
  const copy = () => navigator.clipboard.writeText(command).then(() => setCopied(command));
  // Over plain HTTP, only localhost has a clipboard. A click still selects the whole command.
  return html`<div class="curl">
    <code>${command}</code>
    ${
      navigator.clipboard &&
      html`<button type="button" onClick=${copy}>${copied === command ? "Copied" : "Copy"}</button>`
    }
  </div>`;
}
