// A box that suggests users or items while one types (the ARIA combobox pattern).

import { get } from "../lib/api.js";
import { counted } from "../lib/format.js";
import { useQuery } from "../lib/query.js";
import { html, useEffect, useId, useState } from "../lib/vendor.js";

const TYPING_PAUSE_MS = 120;

function useSettled(value) {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}

function suggestionsFrom(found, kind, text) {
  const known = found.map((entry) => ({
    id: entry[kind],
    name: entry.title || entry[kind],
    note: `${entry.title ? `${entry.item} · ` : ""}${counted(entry.rows, "row")}`,
  }));
  const isNewUser = kind === "user" && text.trim() && !known.some(({ id }) => id === text);
  return isNewUser ? [...known, { id: text, name: text, note: "a new user" }] : known;
}

/** `kind` is "user" or "item". `onPick` gets an id. */
export function Search({ kind, label, placeholder, onPick }) {
  const id = useId();
  const [text, setText] = useState("");
  const [open, setOpen] = useState(false);
  const [active, setActive] = useState(0);
  const [entered, setEntered] = useState(false);
  const asked = useSettled(text);
  const found = useQuery(open ? get(`/search/${kind}s`, { q: asked, limit: 8 }) : null);
  const isCurrent = asked === text && !found.loading;
  const suggestions = found.data ? suggestionsFrom(found.data, kind, asked) : [];

  function show(typed) {
    setText(typed);
    setOpen(true);
    setActive(0);
  }

  function pick(suggestion) {
    setText("");
    setOpen(false);
    onPick(suggestion.id);
  }

  // Enter may come before the suggestions for the last letters have.
  useEffect(() => {
    if (!entered || !isCurrent) return;
    setEntered(false);
    if (suggestions[active]) pick(suggestions[active]);
  });

  function onKeyDown(event) {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape") setOpen(false);
    if (event.key === "Enter" && !event.isComposing) setEntered(open);
    if (!step) return;
    event.preventDefault();
    if (!open) show(text);
    else setActive((active + step + suggestions.length) % suggestions.length || 0);
  }

  const option = (suggestion, place) =>
    html`<li id="${id}-${place}" role="option" aria-selected=${place === active}
      onClick=${() => pick(suggestion)}>
      <span class="name">${suggestion.name}</span><small>${suggestion.note}</small>
    </li>`;
  const absence = found.error?.message ?? (isCurrent ? "Nothing matches" : "Searching…");
  return html`<div class="field search">
    <label for=${id}>${label}</label>
    <input id=${id} role="combobox" autocomplete="off" maxlength="256"
      placeholder=${placeholder} value=${text}
      aria-autocomplete="list" aria-expanded=${open} aria-controls="${id}-list"
      aria-activedescendant=${open && suggestions[active] ? `${id}-${active}` : undefined}
      onInput=${(event) => show(event.target.value)} onKeyDown=${onKeyDown}
      onClick=${() => show(text)} onBlur=${() => setOpen(false)} />
    <ul id="${id}-list" role="listbox" aria-label="Suggestions" hidden=${!open}
      onMouseDown=${(event) => event.preventDefault()}>
      ${suggestions.length ? suggestions.map(option) : html`<li class="muted">${absence}</li>`}
    </ul>
  </div>`;
}
