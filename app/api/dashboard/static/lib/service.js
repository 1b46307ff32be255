// What every view knows of the service. Only the jobs are polled; the rest follows from them.

import { get, send } from "./api.js";
import { useAction, useQuery } from "./query.js";
import { createContext, useContext, useEffect, useRef, useState } from "./vendor.js";

const BUSY_POLL_MS = 700;
const IDLE_POLL_MS = 4000;
// After a change, the service starts its own training within this time.
const EXPECTANT_MS = 10_000;

export const Service = createContext();

/** `{stats, models, jobs, edition, refresh}`. `edition` changes when other answers may have. */
export const useService = () => useContext(Service);
export const isOpen = (job) => job.status === "queued" || job.status === "running";
export const hasFeedback = (stats) => stats.ratings + stats.events > 0;

function useJobs(changes) {
  const jobs = useQuery(get("/jobs", { limit: 50 }), changes);
  const changedAt = useRef(0);
  useEffect(() => {
    changedAt.current = changes && Date.now();
  }, [changes]);
  useEffect(() => {
    if (jobs.loading || jobs.error?.status === 401) return undefined;
    const busy = jobs.data?.some(isOpen) || Date.now() - changedAt.current < EXPECTANT_MS;
    const poll = () => document.hidden || jobs.retry();
    const timer = setInterval(poll, busy ? BUSY_POLL_MS : IDLE_POLL_MS);
    return () => clearInterval(timer);
  }, [jobs.loading, jobs.data, jobs.error]);
  return jobs;
}

/** The latest data of a query, kept through a failure. */
function useLatest(query) {
  const latest = useRef();
  return (latest.current = query.data ?? latest.current);
}

export function useServiceState(view) {
  const [changes, setChanges] = useState(0);
  const refresh = () => setChanges((count) => count + 1);
  const polled = useJobs(changes);
  const jobs = useLatest(polled);
  const ids = (chosen) => jobs?.filter(chosen).map((job) => job.id);
  const edition = [changes, ids((job) => !isOpen(job))].join();
  const queries = [
    useQuery(jobs && get("/stats"), [edition, view?.name === "overview"]),
    useQuery(jobs && get("/models"), [edition, ids(isOpen), view?.name]),
  ];
  const [stats, models] = queries.map(useLatest);
  return {
    data: stats && models && { stats, models, jobs, edition, refresh },
    error: [polled, ...queries].find((query) => query.error)?.error,
    retry: refresh,
  };
}

/** An action whose `send` makes calls in turn, after which every view is brought up to date. */
export function useChange() {
  const { refresh } = useService();
  const { run, ...state } = useAction();
  const change = (work) => run(() => work().finally(refresh));
  const sendAll = (...calls) =>
    change(async () => {
      for (const call of calls) await send(call);
    });
  return { ...state, run: change, send: sendAll };
}
