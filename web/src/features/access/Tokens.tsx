import { KeyRound, Plus } from "lucide-react";
import { useState } from "react";
import { Button } from "@/components/Button";
import { CodeBlock } from "@/components/Code";
import { Dialog, DialogButtons, Removal } from "@/components/Dialog";
import { Form, SelectField, TextField, type Fields } from "@/components/Form";
import { Card } from "@/components/Layout";
import { Empty, Loaded } from "@/components/States";
import { Expiry } from "@/components/Status";
import { Pager, Table } from "@/components/Table";
import { Time, usePassed } from "@/components/Time";
import { Notice } from "@/components/Tone";
import { usePage } from "@/lib/address";
import { api, body, client } from "@/lib/api";
import { serverNow } from "@/lib/clock";
import { day } from "@/lib/lifetime";

/** The user's API tokens. Within a workspace, a new one is limited to it. */
export function Tokens({ workspace }: { workspace?: string }) {
  const tokens = api.useQuery("get", "/tokens", { params: { query: usePage() } });
  const signOnBy = tokens.data?.items[0]?.signOnBy;
  const lead = <>For scripts and CI. {signOnBy && <SignOnBy at={signOnBy} />}</>;
  const create = (
    <Dialog
      trigger={
        <Button>
          <Plus /> New token
        </Button>
      }
      title="New API token"
      description={workspace ? `It acts as you, in ${workspace} only.` : "It acts as you, with all your rights."}
    >
      {(close) => <NewToken workspace={workspace} close={close} />}
    </Dialog>
  );
  return (
    <Card flush title="Your API tokens" lead={lead} actions={create}>
      <Loaded query={tokens}>
        {({ items, next }) => (
          <>
            <Table
              label="API tokens"
              rows={items.filter((token) => !workspace || !token.workspace || token.workspace === workspace)}
              rowKey={({ name }) => name}
              empty={<Empty icon={KeyRound} title="No tokens yet" />}
              columns={[
                { title: "Name", cell: ({ name }) => name },
                { title: "Works in", muted: true, cell: (token) => token.workspace ?? "All your workspaces" },
                items.some(({ madeBy }) => madeBy) && { title: "Made by", muted: true, cell: ({ madeBy }) => madeBy ?? "You" },
                { title: "Expires", muted: true, cell: ({ expiresAt }) => <Expiry at={expiresAt} /> },
                {
                  title: "Actions",
                  actions: true,
                  cell: ({ name }) => (
                    <Removal
                      verb="Revoke"
                      name={name}
                      loss={`Every script that uses ${name} stops working at once. So do the tokens and kubeconfigs that it made.`}
                      remove={() => client.DELETE("/tokens/{name}", { params: { path: { name } } })}
                    />
                  ),
                },
              ]}
            />
            <Pager next={next} />
          </>
        )}
      </Loaded>
    </Card>
  );
}

function SignOnBy({ at }: { at: string }) {
  const words = usePassed(at)
    ? "Until you sign in again none works, since your sign-in ran out on"
    : "They all end unless you sign in again by";
  return (
    <>
      {words} <Time absolute at={at} />.
    </>
  );
}

function createToken(field: Fields, workspace?: string) {
  const expiresAt = new Date(serverNow() + Number(field("expiresAt")) * day * 1000).toISOString();
  return body(client.POST("/tokens", { body: { name: field("name"), workspace, expiresAt } }));
}

function NewToken({ workspace, close }: { workspace?: string; close: () => void }) {
  const [secret, setSecret] = useState<string>();
  if (secret) {
    return (
      <div className="space-y-4 *:last:w-full">
        <Notice tone="good">Copy it now. It is not shown again.</Notice>
        <CodeBlock text={secret} label="the token" />
        <Button autoFocus look="primary" onClick={close}>
          Done
        </Button>
      </div>
    );
  }
  return (
    <Form
      onSubmit={(field) => createToken(field, workspace)}
      onDone={({ token }) => setSecret(token)}
      footer={(busy) => <DialogButtons action="Create" busy={busy} />}
    >
      <TextField name="name" label="Name" placeholder="ci" required />
      <SelectField name="expiresAt" label="Expires after" defaultValue={90}>
        {[7, 30, 90, 360].map((days) => (
          <option key={days} value={days}>
            {days} days
          </option>
        ))}
      </SelectField>
    </Form>
  );
}
