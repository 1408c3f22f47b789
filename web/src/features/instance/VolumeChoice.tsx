import { useState } from "react";
import { Checkbox } from "@/components/Inputs";
import { Loaded } from "@/components/States";
import { Notice } from "@/components/Tone";
import { api, type Schemas } from "@/lib/api";
import { listVolumes } from "@/lib/volumes";
import type { Instance } from "./instance";

/** Says which volumes stay after an uninstall, and offers to delete those that can go. */
export function VolumeChoice({ instance: { workspace, cluster, name } }: { instance: Instance }) {
  const query = api.useQuery(
    "get",
    "/workspaces/{workspace}/bindings/{cluster}/volumes",
    { params: { path: { workspace, cluster }, query: { uninstalling: name, limit: 500 } } },
    { gcTime: 0 },
  );
  return <Loaded query={query}>{({ items }) => <Fates name={name} volumes={items} />}</Loaded>;
}

function Fates({ name, volumes }: { name: string; volumes: Schemas["Volume"][] }) {
  const [deleting, setDeleting] = useState(false);
  const [kept, shared, deleted] = ["kept", "shared", "deleted"].map((fate) => listVolumes(volumes.filter((one) => one.fate === fate)));
  return (
    <>
      {kept && (
        <>
          <Notice
            tone={deleting ? "warn" : "neutral"}
            title={deleting ? "The data in these volumes is lost for good" : "Its volumes are kept"}
          >
            {kept}.{!deleting && ` They count against the quota, and an instance named ${name} finds them again.`}
          </Notice>
          <Checkbox
            name="deleteVolumes"
            label="Delete its volumes too"
            checked={deleting}
            onChange={({ target }) => setDeleting(target.checked)}
          />
        </>
      )}
      {shared && (
        <Notice tone="neutral" title="These volumes stay in any case">
          {shared}. They are not its own, or something that stays needs them.
        </Notice>
      )}
      {deleted && (
        <Notice tone="neutral" title="These empty volumes are deleted">
          {deleted}. They never got their storage, so they hold no data.
        </Notice>
      )}
    </>
  );
}
