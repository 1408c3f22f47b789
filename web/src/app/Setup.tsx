import clsx from "clsx";
import { Check } from "lucide-react";
import type { ReactNode } from "react";
import { useNavigate } from "react-router";
import { Button, LinkButton } from "@/components/Button";
import { FormDialog } from "@/components/Dialog";
import { Card, Page } from "@/components/Layout";
import { Loaded } from "@/components/States";
import { AddCluster } from "@/features/clusters/ClusterDialog";
import { CreateWorkspace } from "@/features/quotas/Workspaces";
import { AddRegistry } from "@/features/registries/RegistryDialog";
import { instanceAddress, workspaceAddress } from "@/lib/address";
import { client, queries, sessionKey, type Schemas } from "@/lib/api";
import { useMe } from "@/lib/session";
import { sentence } from "@/lib/words";
import { nextStep, stepNames, stepTitles, useFirstRun, type StepName } from "./firstRun";

type Run = Schemas["FirstRun"];

interface Words {
  /** What the step is for, before anything has been tried. */
  why: string;
  done: string;
  /** What is there but does not do yet. */
  lacking?: string;
  action: ReactNode;
}

const lead = (to: string, label: string) => (
  <LinkButton look="primary" to={to}>
    {label}
  </LinkButton>
);

function wordsOf(run: Run, step: StepName): Words {
  const { name = "", workspace = "", problem } = run[step];
  const team = run.workspace.name ?? "";
  const open = lead(instanceAddress({ workspace, name }), "Open the instance");
  switch (step) {
    case "cluster":
      return {
        why: "Where things will run. Paste a kubeconfig.",
        done: `Cluster ${name} answers.`,
        lacking: `Berth cannot use cluster ${name}.`,
        action: name ? lead("/admin/clusters", "Open Clusters") : <AddCluster />,
      };
    case "registry":
      return {
        why: "Where charts come from. They fill the catalog.",
        done: `Registry ${name} fills the catalog.`,
        lacking: problem ? `The catalog gets nothing from registry ${name}.` : `Testing registry ${name}…`,
        action: name ? lead("/admin/registries", "Open Registries") : <AddRegistry />,
      };
    case "workspace":
      return { why: "A team’s place, with its members.", done: `Workspace ${name} is there.`, action: <CreateWorkspace /> };
    case "quota":
      return {
        why: "How much of the cluster the team may use.",
        done: `Workspace ${workspace} has a quota on ${name}.`,
        lacking: problem ? `Workspace ${workspace} cannot use ${name}.` : `Workspace ${workspace} has no quota on ${name}.`,
        action: lead(`/admin/workspaces/${team}`, "Set the quota"),
      };
    case "release":
      return {
        why: "Pick one. Berth tells you first whether it will run.",
        done: `Berth accepted ${name} in ${workspace}.`,
        lacking: `Deploying ${name} failed.`,
        action: name ? open : lead(`${workspaceAddress(team)}/catalog`, "Open the catalog"),
      };
    case "running":
      return {
        why: "Its pods start and become ready.",
        done: `Instance ${name} has come up.`,
        lacking: `Instance ${name} is not ready.`,
        action: open,
      };
  }
}

/** Leads the admin of a new server to a release that runs. */
export function Setup() {
  const [query, { firstRun }] = [useFirstRun(), useMe()];
  return (
    <div className="mx-auto max-w-2xl sm:pt-10">
      <Page title="Welcome to Berth" lead="Six steps to a running release. You can leave this page and come back.">
        <Loaded query={query}>
          {(run) => (
            <>
              <Card flush>
                <ol aria-label="Steps" className="divide-y">
                  {stepNames.map((step) => (
                    <Step key={step} run={run} step={step} />
                  ))}
                </ol>
              </Card>
              {nextStep(run) ? firstRun && <EndGuide /> : lead("/admin/users", "Next, add users")}
            </>
          )}
        </Loaded>
      </Page>
    </div>
  );
}

function Step({ run, step }: { run: Run; step: StepName }) {
  const [{ done, name, problem }, words, current] = [run[step], wordsOf(run, step), nextStep(run) === step];
  return (
    <li aria-current={current && "step"} className="flex flex-wrap items-center gap-4 px-5 py-4">
      <span
        className={clsx(
          "grid size-8 shrink-0 place-items-center rounded-full font-semibold",
          done ? "bg-good-soft text-good" : current ? "bg-accent text-inverse" : "bg-sunken text-muted",
        )}
      >
        {done ? <Check role="img" aria-label="Done" /> : stepNames.indexOf(step) + 1}
      </span>
      <div className="min-w-0 flex-[1_1_12rem]">
        <h2 className="font-semibold">{stepTitles[step]}</h2>
        <p className="text-muted">{done ? words.done : name ? words.lacking : words.why}</p>
        {problem && <p className="mt-0.5 text-code text-warn">{sentence(problem)}</p>}
      </div>
      {current && words.action}
    </li>
  );
}

function EndGuide() {
  const navigate = useNavigate();
  async function end() {
    await client.DELETE("/first-run");
    await queries.refetchQueries({ queryKey: sessionKey });
    await navigate("/");
  }
  return (
    <FormDialog
      trigger={<Button look="quiet">Go on without the guide</Button>}
      title="End the guide?"
      description="This ends it for every admin. You can still take each step from the Admin pages and the catalog."
      action="End it"
      onSubmit={end}
    />
  );
}
