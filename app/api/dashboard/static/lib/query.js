// The state of a call that reads, and of one that a user starts.

import { send } from "./api.js";
import { useEffect, useState } from "./vendor.js";

/**
 * Sends a call or a list of calls, unless it is null, and again when it or `edition` changes.
 * The last answer stays until the next has come, so that nothing flickers.
 */
export function useQuery(call, edition) {
  const [attempt, setAttempt] = useState(0);
  const [state, setState] = useState({});
  const stamp = JSON.stringify([call, edition, attempt]);
  useEffect(() => {
    if (!call) return undefined;
    const controller = new AbortController();
    const settle = (outcome) => controller.signal.aborted || setState({ ...outcome, stamp });
    const ask = (one) => send(one, controller.signal);
    (Array.isArray(call) ? Promise.all(call.map(ask)) : ask(call)).then(
      (data) => settle({ data }),
      (error) => settle({ error }),
    );
    return () => controller.abort();
  }, [stamp]);
  const { data, error } = call ? state : {};
  const loading = Boolean(call) && state.stamp !== stamp;
  return { data, error, loading, retry: () => setAttempt(attempt + 1) };
}

/** `run` takes an async function, and ignores it while the one before is under way. */
export function useAction() {
  const [state, setState] = useState({ busy: false });
  async function run(work) {
    if (state.busy) return;
    setState({ busy: true });
    try {
      await work();
      setState({ busy: false });
    } catch (error) {
      setState({ busy: false, error });
    }
  }
  return { ...state, run };
}
