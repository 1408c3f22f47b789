import { Webhook as WebhookIcon } from "lucide-react";
import { Button } from "@/components/Button";
import { FormDialog } from "@/components/Dialog";
import { TextField } from "@/components/Form";
import { Card, Page } from "@/components/Layout";
import { Empty, Loaded } from "@/components/States";
import { api, client } from "@/lib/api";

export function Webhook() {
  return (
    <Page
      title="Webhook"
      lead="Berth can announce expiries, idle GPUs, interruptions, failures and the end of a wait, to a chat channel for instance."
    >
      <Card>
        <Loaded query={api.useQuery("get", "/webhook")}>
          {({ host }) => (
            <Empty icon={WebhookIcon} title={host ? `Announcements go to ${host}` : "No webhook is set"} action={<Actions host={host} />}>
              {host ? "The rest of the URL is a secret, and is never shown." : "Lifetimes are set for each workspace."}
            </Empty>
          )}
        </Loaded>
      </Card>
    </Page>
  );
}

function Actions({ host }: { host: string }) {
  return (
    <div className="flex gap-2">
      <FormDialog
        trigger={<Button look={host ? "plain" : "primary"}>{host ? "Replace" : "Set the webhook"}</Button>}
        title="Set the webhook"
        description="Berth posts each announcement to it as JSON."
        action="Save"
        onSubmit={(field) => client.PUT("/webhook", { body: { url: field("url").trim() } })}
      >
        <TextField name="url" label="URL" placeholder="https://" required />
      </FormDialog>
      {host && (
        <FormDialog
          danger
          trigger={<Button look="quiet">Remove</Button>}
          title="Remove the webhook?"
          description={`Its URL is lost, and ${host} is told of nothing more.`}
          action="Remove"
          onSubmit={() => client.DELETE("/webhook")}
        />
      )}
    </div>
  );
}
