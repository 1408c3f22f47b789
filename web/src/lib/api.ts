import { QueryClient, useMutation } from "@tanstack/react-query";
import createClient from "openapi-fetch";
import createHooks from "openapi-react-query";
import { useRef } from "react";
import { setClock } from "./clock";
import type { components, paths } from "./schema";

export type Schemas = components["schemas"];

/** What every failed request throws. Status 0 means that the server did not answer. */
export class ApiError extends Error {
  constructor(readonly problem: Schemas["Problem"]) {
    super(problem.detail);
  }
}

export const problemOf = (error: unknown) => (error instanceof ApiError ? error.problem : undefined);

/** The request may have been carried out: nothing came back, or only a proxy's word that it gave up waiting. */
class NoAnswer extends ApiError {
  constructor(status = 0) {
    super({ status, title: "No answer", detail: "Berth's server cannot be reached" });
  }
}

export const isUnanswered = (error: unknown) => error instanceof NoAnswer;

/** What a form throws for faults that it finds by itself, so that each shows beside its field as the server's do. */
export function invalid(faults: Record<string, string>) {
  const errors = Object.entries(faults).map(([location, message]) => ({ location, message }));
  return new ApiError({ status: 422, title: "Invalid", detail: Object.values(faults).join("; "), errors });
}

async function errorOf(response: Response) {
  const { headers, status, statusText: title } = response;
  if (headers.get("Content-Type")?.includes("problem+json")) return new ApiError((await response.json()) as Schemas["Problem"]);
  return status >= 500 ? new NoAnswer(status) : new ApiError({ status, title, detail: `the server answered with status ${status}` });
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
  async onResponse({ request, response }) {
    setClock(response.headers.get("Date"));
    // An answer that breaks off is no answer.
    if (request.method !== "GET")
      await response
        .clone()
        .blob()
        .catch(() => Promise.reject(new NoAnswer()));
    if (response.ok) return;
    if (response.status === 401) queries.setQueryData(sessionKey, null);
    throw await errorOf(response);
  },
  onError: ({ request }) => (request.signal.aborted ? undefined : new NoAnswer()),
});

export const api = createHooks(client);

/** The body of an answer. Failures have thrown before this. */
export async function body<T>(request: Promise<{ data?: T }>): Promise<T> {
  return (await request).data as T;
}

/** A change on the server. A double click makes it once. When it succeeds, whatever is on screen is read again. */
export function useChange<Input = void, Output = unknown>(change: (input: Input) => Promise<Output>) {
  const running = useRef(new Map<Input, Promise<Output>>());
  function mutationFn(input: Input) {
    const outcome = running.current.get(input) ?? change(input).finally(() => running.current.delete(input));
    running.current.set(input, outcome);
    return outcome;
  }
  return useMutation({ mutationFn, onSuccess: () => void queries.invalidateQueries() });
}
