import { useQuery } from "@tanstack/react-query";
import { Button } from "@/components/Button";
import { Dialog, DialogButtons } from "@/components/Dialog";
import { Field, Form, TextField, type Fields } from "@/components/Form";
import { Checkbox, TextArea } from "@/components/Inputs";
import { Loaded } from "@/components/States";
import { Notice } from "@/components/Tone";
import { body, client, problemOf, queries, type Schemas } from "@/lib/api";
import { count } from "@/lib/words";

const route = "/clusters/{cluster}/prometheus";

export function Prometheus({ cluster }: { cluster: string }) {
  return (
    <Dialog
      wide
      trigger={
        <Button small look="quiet" aria-label={`Prometheus of ${cluster}`}>
          Prometheus
        </Button>
      }
      title={`Prometheus of ${cluster}`}
      description="Berth reads how much each GPU is really used from the series of NVIDIA’s DCGM exporter."
    >
      {(close) => <Settings {...{ cluster, close }} />}
    </Dialog>
  );
}

function Settings({ cluster, close }: { cluster: string; close: () => void }) {
  const [params, queryKey] = [{ path: { cluster } }, ["prometheus", cluster]];
  const query = useQuery({
    queryKey,
    queryFn: () =>
      body(client.GET(route, { params })).catch((error: unknown) => {
        if (problemOf(error)?.status === 404) return null;
        throw error;
      }),
    gcTime: 0,
    staleTime: "static",
  });
  async function save(field: Fields) {
    if (!field("url").trim()) return client.DELETE(route, { params }).then(() => null);
    const anonymous = Boolean(field("anonymous"));
    const credential = anonymous
      ? { anonymous }
      : { token: field("token").trim(), username: field("username"), password: field("password") };
    const settings = {
      url: field("url").trim(),
      selector: field("selector"),
      tenant: field("tenant"),
      caCertificate: field("caCertificate"),
    };
    return body(client.PUT(route, { params, body: { ...settings, ...credential } }));
  }
  return (
    <Loaded query={query}>
      {(stored) => (
        <Form
          key={JSON.stringify(stored)}
          onSubmit={save}
          // One that answers and has no series is saved, and the admin must hear of that.
          onDone={(saved) => (saved?.problem ? queries.setQueryData(queryKey, saved) : close())}
          footer={(busy) => <DialogButtons action="Try and save" busy={busy} />}
        >
          <SettingFields stored={stored ?? undefined} />
        </Form>
      )}
    </Loaded>
  );
}

function SettingFields({ stored }: { stored?: Schemas["Prometheus"] }) {
  const kept = stored?.signsIn && "Empty keeps what is stored.";
  return (
    <>
      {stored && (
        <Notice tone={stored.problem ? "warn" : "good"}>
          {stored.problem ? `It is saved, but ${stored.problem}` : `It answers, with figures for ${count(stored.series, "card")}`}.
        </Notice>
      )}
      <TextField
        name="url"
        label="URL"
        placeholder="https://"
        required={!stored}
        hint={stored && "Empty makes Berth forget it."}
        defaultValue={stored?.url}
      />
      <div className="grid gap-4 sm:grid-cols-2">
        <TextField
          name="selector"
          label="Labels of this cluster (optional)"
          placeholder={'cluster="prod"'}
          hint="If it holds several clusters."
          defaultValue={stored?.selector}
        />
        <TextField name="tenant" label="Tenant (optional)" hint="For Mimir and Cortex." defaultValue={stored?.tenant} />
        <TextField name="username" label="Username (optional)" defaultValue={stored?.username} />
        <TextField name="password" label="Password" type="password" autoComplete="new-password" hint={kept} />
      </div>
      <TextField name="token" label="Or a bearer token" type="password" autoComplete="new-password" hint={kept} />
      {stored?.signsIn && <Checkbox name="anonymous" label="Forget the stored credentials" />}
      <Field name="caCertificate" label="Certificate authority (optional)">
        {(control) => <TextArea {...control} rows={3} defaultValue={stored?.caCertificate} />}
      </Field>
    </>
  );
}
