import { useQuery } from "@tanstack/react-query";
import { body, client } from "@/lib/api";
import { learnResources } from "@/lib/quantity";

export const resourcesKey = ["resources"];

export function useResourceNouns() {
  return useQuery({
    queryKey: resourcesKey,
    staleTime: "static",
    queryFn: async () => {
      const { items } = await body(client.GET("/resources"));
      learnResources(items);
      return items;
    },
  });
}
