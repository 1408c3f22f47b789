import { useQuery } from "@tanstack/react-query";
import { createContext, use } from "react";
import { body, client, problemOf, sessionKey, type Schemas } from "./api";

/** Who is signed in, or null for a visitor. A tab that is in view keeps asking, so that it follows a change of rights. */
export function useSession() {
  return useQuery({
    queryKey: sessionKey,
    staleTime: 1000,
    refetchInterval: ({ state }) => (state.data ? 2000 : false),
    queryFn: () =>
      body(client.GET("/me")).catch((error: unknown) => {
        if (problemOf(error)?.status === 401) return null;
        throw error;
      }),
  });
}

export const MeContext = createContext<Schemas["Me"] | null>(null);

export function useMe() {
  const me = use(MeContext);
  if (!me) throw new Error("useMe needs a signed-in route");
  return me;
}
