import { History as HistoryIcon } from "lucide-react";
import { Changes, ValueChanges } from "@/components/Changes";
import { Card } from "@/components/Layout";
import { Empty, Loaded } from "@/components/States";
import { isPending, Status } from "@/components/Status";
import { Pager } from "@/components/Table";
import { Time } from "@/components/Time";
import { Badge } from "@/components/Tone";
import { usePage } from "@/lib/address";
import { api, type Schemas } from "@/lib/api";
import { sentence } from "@/lib/words";
import { useCan } from "@/lib/workspace";
import { operationNames, pathOf, type Instance } from "./instance";
import { RollBack } from "./RollBack";

export function History({ instance }: { instance: Instance }) {
  const params = { path: pathOf(instance), query: { ...usePage(), limit: 20 } };
  const query = api.useQuery("get", "/workspaces/{workspace}/instances/{name}/history", { params });
  return (
    <Card flush>
      <Loaded query={query}>
        {({ items, next }) => (
          <>
            {items.length === 0 && <Empty icon={HistoryIcon} title="No revisions yet" />}
            <ol aria-label="Revisions" className="divide-y">
              {items.map((entry) => (
                <Revision key={entry.revision} instance={instance} entry={entry} />
              ))}
            </ol>
            <Pager next={next} />
          </>
        )}
      </Loaded>
    </Card>
  );
}

interface RevisionProps {
  instance: Instance;
  entry: Schemas["Revision"];
}

function Revision({ instance, entry }: RevisionProps) {
  const { revision, status, version, rollbackTo, changes, diff, operation } = entry;
  const ran = (status === "superseded" || status === "deployed") && operation.kind !== "stop";
  const mayRollBack = useCan("deployer") && !isPending(instance) && ran && revision < instance.revision;
  return (
    <li aria-label={`Revision ${revision}`} className="flex gap-3 p-4 sm:gap-4 sm:px-5">
      <span aria-hidden className="grid h-7 min-w-7 shrink-0 place-items-center rounded-full bg-sunken px-1.5 text-code font-semibold">
        {revision}
      </span>
      <div className="min-w-0 grow space-y-3">
        <div className="flex flex-wrap items-start justify-between gap-2">
          <div className="min-w-0">
            <p className="flex min-h-7 flex-wrap items-center gap-2 font-semibold">
              {operationNames[operation.kind].noun}
              {operation.kind === "rollback" && ` to revision ${rollbackTo ?? ""}`}
              {status !== "superseded" && <Status status={status} />}
              {operation.overridden && <Badge tone="warn">check overruled</Badge>}
            </p>
            <p className="text-muted">
              Version {version} · <Time at={operation.createdAt} /> by {operation.actor || "Berth"}
            </p>
          </div>
          {mayRollBack && <RollBack instance={instance} entry={entry} />}
        </div>
        {operation.cause && <p className="text-bad">{sentence(operation.cause)}</p>}
        {operation.warning && <p className="text-warn">{sentence(operation.warning)}</p>}
        <ValueChanges changes={changes} />
        {diff?.objects && (
          <details>
            <summary className="text-muted in-open:mb-3">
              Changes on the cluster{diff.revision ? `, from revision ${diff.revision}` : ""}
            </summary>
            <Changes diff={{ ...diff, values: [] }} />
          </details>
        )}
      </div>
    </li>
  );
}
