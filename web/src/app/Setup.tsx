import clsx from "clsx";
import { Check } from "lucide-react";
import { LinkButton } from "@/components/Button";
import { Card, Page } from "@/components/Layout";
import { Failure, Loading } from "@/components/States";
import { AddCluster } from "@/features/clusters/ClusterDialog";
import { CreateWorkspace } from "@/features/quotas/Workspaces";
import { AddRegistry } from "@/features/registries/RegistryDialog";
import { api } from "@/lib/api";

const first = { params: { query: { limit: 1 } } };

/** Leads the admin of an empty server through the three things that a deployment needs. */
export function Setup() {
  const steps = [
    {
      title: "Connect a cluster",
      why: "Where things will run. Paste a kubeconfig.",
      query: api.useQuery("get", "/clusters", first),
      action: <AddCluster />,
    },
    {
      title: "Add a registry",
      why: "Where charts come from. They fill the catalog.",
      query: api.useQuery("get", "/registries", first),
      action: <AddRegistry />,
    },
    {
      title: "Create a workspace",
      why: "A team’s place, with a quota and members.",
      query: api.useQuery("get", "/workspaces", first),
      action: <CreateWorkspace />,
    },
  ];
  if (steps.some(({ query }) => query.isPending)) return <Loading />;
  const current = steps.findIndex(({ query }) => !query.data?.items[0]);
  return (
    <div className="mx-auto max-w-2xl sm:pt-10">
      <Page title="Welcome to Berth" lead="Three steps, and your teams can deploy by themselves.">
        <Failure error={steps.find(({ query }) => query.error)?.query.error} />
        <Card flush>
          <ol className="divide-y">
            {steps.map(({ title, why, query, action }, index) => {
              const done = query.data?.items[0]?.name;
              return (
                <li key={title} aria-current={index === current && "step"} className="flex flex-wrap items-center gap-4 p-5">
                  <span
                    className={clsx(
                      "grid size-8 shrink-0 place-items-center rounded-full font-semibold",
                      done ? "bg-good-soft text-good" : index === current ? "bg-accent text-inverse" : "bg-sunken text-muted",
                    )}
                  >
                    {done ? <Check role="img" aria-label="Done" /> : index + 1}
                  </span>
                  <div className="min-w-0 flex-[1_1_12rem]">
                    <h2 className="font-semibold">{title}</h2>
                    <p className="text-muted">{done ? `Added ${done}.` : why}</p>
                  </div>
                  {index === current && action}
                </li>
              );
            })}
          </ol>
        </Card>
        {current < 0 && (
          <LinkButton look="primary" to="/admin/users">
            Next, add users
          </LinkButton>
        )}
      </Page>
    </div>
  );
}
