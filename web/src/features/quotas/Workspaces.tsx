import { keepPreviousData } from "@tanstack/react-query";
import { FolderCog, Plus } from "lucide-react";
import { Link, useNavigate } from "react-router";
import { Button, LinkButton } from "@/components/Button";
import { FormDialog } from "@/components/Dialog";
import { TextField } from "@/components/Form";
import { SearchParam } from "@/components/Inputs";
import { Card, Page } from "@/components/Layout";
import { Empty } from "@/components/States";
import { PagedTable } from "@/components/Table";
import { usePage, useParam, workspaceAddress } from "@/lib/address";
import { api, body, client, type Schemas } from "@/lib/api";
import { useDebounced } from "@/lib/debounce";
import { amount, byRank, resource } from "@/lib/quantity";
import { sentence } from "@/lib/words";

export function Workspaces() {
  const search = useDebounced(useParam("search")[0], 200);
  const workspaces = api.useQuery(
    "get",
    "/workspaces",
    { params: { query: { search, ...usePage() } } },
    { placeholderData: keepPreviousData },
  );
  return (
    <Page title="Workspaces" lead="A workspace is a team’s place, with a quota on each of its clusters." actions={<CreateWorkspace />}>
      <Card flush actions={<SearchParam label="Search workspaces" />}>
        <PagedTable
          label="Workspaces"
          query={workspaces}
          rowKey={({ name }) => name}
          empty={<Empty icon={FolderCog} title={search ? "No workspace matches" : "No workspaces yet"} />}
          columns={[
            {
              title: "Name",
              cell: ({ name, description }) => (
                <>
                  <Link to={name} className="text-accent hover:underline">
                    {name}
                  </Link>
                  <p className="text-code font-normal text-muted">{description}</p>
                </>
              ),
            },
            {
              title: "Quota",
              muted: true,
              cell: ({ bindings }) =>
                bindings.length > 0 ? bindings.map((binding) => <Quota key={binding.cluster} binding={binding} />) : "No cluster yet",
            },
            {
              title: "Actions",
              actions: true,
              cell: ({ name }) => (
                <LinkButton small look="quiet" aria-label={`Open ${name}`} to={workspaceAddress(name)}>
                  Open
                </LinkButton>
              ),
            },
          ]}
        />
      </Card>
    </Page>
  );
}

function Quota({ binding: { cluster, quota = {}, problem } }: { binding: Schemas["Binding"] }) {
  const keys = Object.keys(quota)
    .filter((key) => resource(key).rank < 3)
    .sort(byRank);
  return (
    <p>
      <span className="mr-2 text-ink">{cluster}</span>{" "}
      {keys.map((key) => `${resource(key).label} ${resource(key).format(amount(quota[key]))}`).join(" · ") || "No limit"}
      {problem && <span className="block text-code text-bad">{sentence(problem)}</span>}
    </p>
  );
}

export function CreateWorkspace() {
  const navigate = useNavigate();
  return (
    <FormDialog
      trigger={
        <Button look="primary">
          <Plus /> New workspace
        </Button>
      }
      title="New workspace"
      description="Next you give it a quota and members."
      action="Create"
      onSubmit={(field) => body(client.POST("/workspaces", { body: { name: field("name"), description: field("description") } }))}
      onDone={({ name }) => void navigate(`/admin/workspaces/${name}`)}
    >
      <TextField name="name" label="Name" placeholder="research" hint="Lower-case letters, digits and dashes." required />
      <TextField name="description" label="Description (optional)" />
    </FormDialog>
  );
}
