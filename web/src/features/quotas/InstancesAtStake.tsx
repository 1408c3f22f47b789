import { Loaded } from "@/components/States";
import { Notice } from "@/components/Tone";
import { api } from "@/lib/api";

export function InstancesAtStake({ workspace, cluster }: { workspace: string; cluster?: string }) {
  const instances = api.useQuery("get", "/workspaces/{workspace}/instances", {
    params: { path: { workspace }, query: { cluster, limit: 20 } },
  });
  return (
    <Loaded query={instances}>
      {({ items, next }) =>
        items.length > 0 && (
          <Notice tone="warn" title="These instances are lost">
            {items.map(({ name }) => name).join(", ")}
            {next && ", and more"}
          </Notice>
        )
      }
    </Loaded>
  );
}
