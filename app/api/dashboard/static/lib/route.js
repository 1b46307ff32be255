// The view and its choices live in the address, so that each can be linked to.

import { queryString } from "./api.js";
import { useEffect, useState } from "./vendor.js";

export const link = (view, params) => `#/${view}${queryString(params)}`;
export const visit = (view, params) => location.assign(link(view, params));
export const redirect = (view, params) => location.replace(link(view, params));

export function useRoute() {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = () => setHash(location.hash);
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  const [, name, query] = hash.match(/^#\/(\w*)(.*)/) ?? [];
  return { name, params: Object.fromEntries(new URLSearchParams(query)) };
}
