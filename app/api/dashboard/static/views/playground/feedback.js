// Rates an item, or records an event, as the user. These are real writes, so they can be undone.

import { Problem } from "../../components/states.js";
import { get, post, remove, send } from "../../lib/api.js";
import { decimal } from "../../lib/format.js";
import { useAction, useQuery } from "../../lib/query.js";
import { useService } from "../../lib/service.js";
import { html, useState } from "../../lib/vendor.js";

const MOST_WHOLE_STEPS = 11;
const EVEN_STEPS = 5;

/** The whole ratings of a short scale, or else a few at even distances. */
function stepsOf({ low, high }) {
  const whole = Math.floor(high) - Math.ceil(low) + 1;
  const [first, step, length] =
    whole >= 2 && whole <= MOST_WHOLE_STEPS
      ? [Math.ceil(low), 1, whole]
      : [low, (high - low) / (EVEN_STEPS - 1), EVEN_STEPS];
  return [...new Set(Array.from({ length }, (_, place) => Math.min(first + place * step, high)))];
}

export function Feedback({ user, item, revision, onWrite }) {
  const { stats } = useService();
  const pair = { user, item };
  const action = useAction();
  // The calls that take back every write so far, in the order to send them.
  const [undoing, setUndoing] = useState([]);
  const stored = useQuery(get("/ratings", pair), revision);
  const [current] = stored.data ?? [];

  const write = (call, undo) =>
    action.run(async () => {
      const reversal = await undo();
      onWrite(call, await send(call));
      setUndoing([...reversal, ...undoing]);
    });

  const rate = (rating) =>
    write(post("/ratings", { ...pair, rating }), async () => {
      const earlier = await send(get("/ratings", pair));
      // An older rating would lose to the newer one, which must go first.
      return [remove("/ratings", pair), ...earlier.map((row) => post("/ratings", row))];
    });

  function record(type) {
    const event = { ...pair, type, id: `playground-${Date.now()}` };
    write(post("/events", event), () => [remove("/events", event)]);
  }

  const undo = () =>
    action.run(async () => {
      for (const call of undoing) onWrite(call, await send(call));
      setUndoing([]);
    });

  const notice = undoing.length ? "Stored." : "This writes to the user's real history.";
  const ratingButton = (rating) =>
    html`<button aria-label="Rate ${decimal(rating)}" aria-pressed=${rating === current?.rating}
      onClick=${() => rate(rating)}>${decimal(rating)}</button>`;
  const eventButton = (type) => html`<button onClick=${() => record(type)}>${type}</button>`;
  return html`${
    stats.scale &&
    html`<div class="row tight" role="group" aria-label="Rating">
      <span class="muted">Rate</span>${stepsOf(stats.scale).map(ratingButton)}
    </div>`
  }
    ${
      stats.events > 0 &&
      html`<div class="row tight" role="group" aria-label="Event">
      ${Object.keys(stats.event_types).map(eventButton)}
    </div>`
    }
    <div class="row tight">
      <small role="status">${notice}</small>
      ${undoing.length > 0 && html`<button class="quiet" onClick=${undo}>Undo</button>`}
    </div>
    <${Problem} error=${action.error ?? stored.error} />`;
}
