import { useQuery } from "@tanstack/react-query";
import { Undo2 } from "lucide-react";
import { Button } from "@/components/Button";
import { Changes } from "@/components/Changes";
import { accepted, Consent } from "@/components/Consent";
import { FormDialog } from "@/components/Dialog";
import { StartsStopped } from "@/components/StartsStopped";
import { Loaded } from "@/components/States";
import { body, client, problemOf, queries, type Schemas } from "@/lib/api";
import { changesFrom } from "@/lib/baseline";
import type { Once } from "@/lib/intent";
import { pathOf, type Instance } from "./instance";
import { Errors } from "./refusal";

const previewKey = ["rollback-preview"];

export function RollBack({ instance, entry: { revision, version } }: { instance: Instance; entry: Schemas["Revision"] }) {
  async function rollBack(accept: string[], header: Once) {
    const params = { path: pathOf(instance), header };
    const request = { revision, baseRevision: instance.revision, accept };
    await client.POST("/workspaces/{workspace}/instances/{name}/rollback", { params, body: request }).catch((error: unknown) => {
      // The cluster has changed since the preview, which now shows why.
      if (problemOf(error)?.report) void queries.invalidateQueries({ queryKey: previewKey });
      throw error;
    });
  }
  return (
    <FormDialog
      wide
      trigger={
        <Button small aria-label={`Roll back to revision ${revision}`}>
          <Undo2 /> Roll back
        </Button>
      }
      title={`Roll ${instance.name} back to revision ${revision}?`}
      description={`It goes back to version ${version} and the values of that time. Data in volumes is not rolled back.`}
      action="Roll back"
      onSubmit={(field, header) => rollBack(accepted(field), header)}
    >
      <Preview instance={instance} revision={revision} version={version} />
    </FormDialog>
  );
}

function Preview({ instance, revision, version }: { instance: Instance; revision: number; version: string }) {
  const path = pathOf(instance);
  const preview = useQuery({
    queryKey: [...previewKey, path, revision, instance.revision],
    queryFn: ({ signal }) =>
      body(client.POST("/workspaces/{workspace}/instances/{name}/rollback/preview", { params: { path }, body: { revision }, signal })),
    gcTime: 0,
  });
  return (
    <Loaded query={preview}>
      {(report) => (
        <>
          {report.verdict === "fails" && <Errors title="It would not run" report={report} />}
          <StartsStopped report={report} />
          <p className="text-muted">{changesFrom(report.diff, version)}</p>
          {report.diff && <Changes diff={report.diff} />}
          <Consent report={report} />
        </>
      )}
    </Loaded>
  );
}
