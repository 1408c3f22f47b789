import { useSearchParams } from "react-router";

export const workspaceAddress = (workspace: string) => `/workspaces/${workspace}`;

export const instanceAddress = (instance: { workspace: string; name: string }) =>
  `${workspaceAddress(instance.workspace)}/instances/${instance.name}`;

export function withQuery(path: string, query: Record<string, string | undefined>) {
  const entries = Object.entries(query).filter((entry): entry is [string, string] => Boolean(entry[1]));
  return entries.length > 0 ? `${path}?${new URLSearchParams(entries).toString().replaceAll("%2F", "/")}` : path;
}

/** Where to go after signing in: an address of this console, whatever the link said. */
export function localAddress(next: string | null, origin: string) {
  const url = URL.canParse(next ?? "/", origin) ? new URL(next ?? "/", origin) : undefined;
  return url?.origin === origin && !url.pathname.startsWith("//") ? url.pathname + url.search + url.hash : "/";
}

/** State that lives in the address. Changing it goes back to a list's first page. */
export function useParam(name: string) {
  const [params, setParams] = useSearchParams();
  function set(value: string) {
    // Read afresh: a debounced caller may hold an older render's parameters.
    const next = new URLSearchParams(location.search);
    next.delete("after");
    if (value) next.set(name, value);
    else next.delete(name);
    setParams(next, { replace: true });
  }
  return [params.get(name) ?? "", set] as const;
}

/** The query of the page of a list that the address names. */
export function usePage() {
  const [after] = useParam("after");
  return { after: after || undefined, limit: 50 };
}
