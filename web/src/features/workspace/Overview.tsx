import { keepPreviousData } from "@tanstack/react-query";
import { Boxes, Plus, SearchX } from "lucide-react";
import { Link } from "react-router";
import { Unbound } from "@/components/Binding";
import { LinkButton } from "@/components/Button";
import { Extend } from "@/components/Extend";
import { GpuUse, IdleNotice } from "@/components/GpuUse";
import { HealthBadge, healthStates, isHealthState, readiness, unlessOutdated, useOutdated } from "@/components/Health";
import { SearchParam, Select } from "@/components/Inputs";
import { Card, Page } from "@/components/Layout";
import { Empty } from "@/components/States";
import { Expiry, isPending, mayExpire, Status, statuses, useSoon } from "@/components/Status";
import { PagedTable } from "@/components/Table";
import { Deadline, Time } from "@/components/Time";
import { Badge, Notice } from "@/components/Tone";
import { instanceAddress, usePage, useParam } from "@/lib/address";
import { api } from "@/lib/api";
import { useDebounced } from "@/lib/debounce";
import { briefParts } from "@/lib/quantity";
import { useCan, useWorkspace } from "@/lib/workspace";
import { Adopt } from "./Adopt";
import { Quotas } from "./Quotas";
import { useShares } from "./shares";

export function Overview() {
  const { name, description, role, bindings } = useWorkspace();
  const [deployer, owner, bound] = [useCan("deployer"), useCan("owner"), bindings.length > 0];
  const actions = bound && deployer && (
    <>
      {owner && <Adopt />}
      <LinkButton look="primary" to="catalog">
        <Plus /> Deploy
      </LinkButton>
    </>
  );
  return (
    <Page title={name} badge={<Badge>{role}</Badge>} lead={description} actions={actions}>
      {bound ? (
        <>
          <Expiring />
          <Quotas />
          <Instances />
        </>
      ) : (
        <Unbound />
      )}
    </Page>
  );
}

function Expiring() {
  const [{ name: workspace }, deployer] = [useWorkspace(), useCan("deployer")];
  const params = { path: { workspace }, query: { expiresBefore: useSoon().toISOString(), limit: 3 } };
  const { data } = api.useQuery(
    "get",
    "/workspaces/{workspace}/instances",
    { params },
    { placeholderData: keepPreviousData, refetchInterval: 5000 },
  );
  if (!data?.items.length) return null;
  return (
    <section aria-label="About to expire" className="space-y-2">
      {data.items.map(({ name, expiresAt = "" }) => (
        <Notice key={name} tone="warn" actions={deployer && <Extend name={name} expiresAt={expiresAt} />}>
          <strong className="font-semibold">{name}</strong>{" "}
          <Deadline at={expiresAt} ahead="will be stopped" passed="is due to be stopped, since it expired" />. Its data is kept.
        </Notice>
      ))}
      {data.next && (
        <Link to="?status=expiring" className="inline-block link">
          See all that expire within a day
        </Link>
      )}
    </section>
  );
}

function Instances() {
  const { name: workspace, bindings } = useWorkspace();
  const [[status, setStatus], search, soon] = [useParam("status"), useDebounced(useParam("search")[0], 200), useSoon()];
  const [[health, setHealth], page] = [useParam("health"), usePage()];
  const filter = status === "expiring" ? { expiresBefore: soon.toISOString() } : { status };
  const list = api.useQuery(
    "get",
    "/workspaces/{workspace}/instances",
    { params: { path: { workspace }, query: { search, ...filter, health: isHealthState(health) ? health : undefined, ...page } } },
    { placeholderData: keepPreviousData, refetchInterval: ({ state }) => (state.data?.items.some(isPending) ? 1500 : 5000) },
  );
  const [shares, outdated] = [useShares(), useOutdated(list)];
  const filters = (
    <>
      <SearchParam label="Search instances" />
      <Select aria-label="Status" className="w-32" value={status} onChange={({ target }) => setStatus(target.value)}>
        <option value="">Any status</option>
        {Object.entries(statuses).map(([value, { label }]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
        <option value="expiring">Expiring soon</option>
      </Select>
      <Select aria-label="Health" className="w-32" value={health} onChange={({ target }) => setHealth(target.value)}>
        <option value="">Any health</option>
        {Object.entries(healthStates).map(([value, { label }]) => (
          <option key={value} value={value}>
            {label}
          </option>
        ))}
      </Select>
    </>
  );
  return (
    <Card flush title="Instances" actions={filters}>
      <div className="space-y-2 border-b p-3 empty:hidden">
        {list.data?.items
          .filter(({ gpus }) => gpus?.stopsAt)
          .slice(0, 3)
          .map((instance) => (
            <IdleNotice key={instance.name} instance={instance} />
          ))}
      </div>
      <PagedTable
        label="Instances"
        query={list}
        rowKey={({ name }) => name}
        empty={search || status || health || page.after ? <Empty icon={SearchX} title="No instance matches" /> : <NoInstances />}
        columns={[
          {
            title: "Name",
            cell: (instance) => (
              <Link to={instanceAddress(instance)} className="text-accent hover:underline">
                {instance.name}
              </Link>
            ),
          },
          { title: "Status", cell: ({ status, action, position }) => <Status {...{ status, action, position }} /> },
          {
            title: "Health",
            cell: ({ health }) => (
              <span title={health.reason}>
                <HealthBadge health={unlessOutdated(health, outdated)} />
              </span>
            ),
          },
          { title: "Pods", muted: true, cell: ({ health }) => readiness(unlessOutdated(health, outdated)) },
          { title: "Chart", muted: true, cell: ({ chart, version }) => `${chart} ${version}` },
          { title: "Holds", muted: true, cell: ({ name }) => holds(shares.get(name)?.used) },
          Boolean(list.data?.items.some(({ gpus }) => gpus)) && {
            title: "GPU use",
            muted: true,
            cell: ({ gpus }) => gpus && <GpuUse gpus={gpus} />,
          },
          bindings.length > 1 && { title: "Cluster", muted: true, cell: ({ cluster }) => cluster },
          Boolean(list.data?.items.some((instance) => mayExpire(instance) && instance.expiresAt)) && {
            title: "Stops",
            muted: true,
            cell: (instance) => mayExpire(instance) && instance.expiresAt && <Expiry at={instance.expiresAt} />,
          },
          { title: "Changed", muted: true, cell: ({ updatedAt }) => <Time at={updatedAt} /> },
        ]}
      />
    </Card>
  );
}

/** A line breaks between two amounts, and not within one. */
function holds(used: Record<string, string> = {}) {
  const amounts = briefParts(used);
  return (
    amounts.length > 0 &&
    amounts.flatMap((amount, index) => [
      <span key={amount} className="inline-block">
        {index < amounts.length - 1 ? `${amount} ·` : amount}
      </span>,
      " ",
    ])
  );
}

function NoInstances() {
  const deployer = useCan("deployer");
  return (
    <Empty icon={Boxes} title="Nothing runs here yet" action={deployer && <LinkButton to="catalog">Browse the catalog</LinkButton>}>
      {deployer
        ? "Pick a chart. Berth tells you whether it will run before anything is applied."
        : "What the workspace’s deployers start will show here."}
    </Empty>
  );
}
