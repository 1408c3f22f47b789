import { QueryClient, useMutation } from "@tanstack/react-query";
import createClient from "openapi-fetch";
import createHooks from "openapi-react-query";
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];

/** What every failed request throws. Status 0 means that the server did not answer. */
export class ApiError extends Error {
  constructor(readonly problem: Schemas["Problem"]) {
    super(problem.detail);
  }
}

export const problemOf = (error: unknown) => (error instanceof ApiError ? error.problem : undefined);

async function readProblem(response: Response): Promise<Schemas["Problem"]> {
  if (response.headers.get("Content-Type")?.includes("problem+json")) return (await response.json()) as Schemas["Problem"];
  return { status: response.status, title: response.statusText, detail: `the server answered with status ${response.status}` };
}

export const queries = new QueryClient({
  defaultOptions: {
    // The browser's idea of being offline says nothing about a server on the same machine or network.
    queries: { networkMode: "always", retry: (failures, error) => failures < 1 && problemOf(error)?.status === 0 },
    mutations: { networkMode: "always" },
  },
});

export const sessionKey = ["session"];
export const apiRoot = "/api/v1";
export const client = createClient<paths>({ baseUrl: apiRoot });

client.use({
  async onResponse({ response }) {
    if (response.ok) return;
    if (response.status === 401) queries.setQueryData(sessionKey, null);
    throw new ApiError(await readProblem(response));
  },
  onError: ({ request }) =>
    request.signal.aborted ? undefined : new ApiError({ status: 0, title: "No answer", detail: "Berth's server cannot be reached" }),
});

export const api = createHooks(client);

/** The body of an answer. Failures have thrown before this. */
export async function body<T>(request: Promise<{ data?: T }>): Promise<T> {
  return (await request).data as T;
}

/** A change on the server. Once it succeeds, whatever is on screen is read again. */
export function useChange<Input = void, Output = unknown>(change: (input: Input) => Promise<Output>) {
  return useMutation({ mutationFn: change, onSuccess: () => void queries.invalidateQueries() });
}

/** Headers with which an operation acts once, even if the browser or a proxy sends it twice. */
export function once() {
  // Not randomUUID, which pages served over plain HTTP lack.
  return { "Idempotency-Key": crypto.getRandomValues(new Uint32Array(4)).join("-") };
}
