import { Plus, Trash2 } from "lucide-react";
import { useState, type ReactElement } from "react";
import { Button } from "@/components/Button";
import { FormDialog } from "@/components/Dialog";
import { Field, SelectField, TextField, type Fields } from "@/components/Form";
import { TextArea } from "@/components/Inputs";
import { Notice } from "@/components/Tone";
import { client, invalid, type Schemas } from "@/lib/api";
import { ifUnchanged } from "@/lib/version";
import { listOf } from "@/lib/words";
import { secretData } from "./secretData";

type Stored = Schemas["StoredSecret"];

export const isImagePull = (secret?: Stored) => secret?.type === "kubernetes.io/dockerconfigjson";

function contentOf(field: Fields, secret?: Stored): Schemas["SecretContent"] {
  if (field("kind") === "imagePull") {
    return {
      imagePull: { server: field("imagePull.server"), username: field("imagePull.username"), password: field("imagePull.password") },
    };
  }
  const rows = listOf(field("rows")).map((id) => ({ id, key: field(`key${id}`).trim(), value: field(`value${id}`) }));
  const { content, faults } = secretData(rows, secret?.keys ?? []);
  if (Object.keys(faults).length > 0) throw invalid(faults);
  return content;
}

interface SecretDialogProps {
  trigger: ReactElement;
  path: { workspace: string; cluster: string };
  secret?: Stored;
}

export function SecretDialog({ trigger, path, secret }: SecretDialogProps) {
  return (
    <FormDialog
      trigger={trigger}
      title={secret ? `Replace ${secret.name}` : "Add a Secret"}
      description={
        secret
          ? `${isImagePull(secret) ? "The whole login is replaced" : "A value that you leave blank stays as it is"}. Running pods may keep the old values until they restart.`
          : "Charts refer to it by its name and a key."
      }
      action="Save"
      etag={secret?.etag}
      onSubmit={async (field) =>
        client.PUT("/workspaces/{workspace}/bindings/{cluster}/secrets/{secret}", {
          params: { path: { ...path, secret: secret?.name ?? field("secret") }, header: ifUnchanged(field("etag")) },
          body: contentOf(field, secret),
        })
      }
    >
      {!secret && <TextField name="secret" label="Name" required />}
      <Content secret={secret} />
    </FormDialog>
  );
}

function Content({ secret }: { secret?: Stored }) {
  const [kind, setKind] = useState(isImagePull(secret) ? "imagePull" : "data");
  return (
    <>
      {secret ? (
        <input type="hidden" name="kind" value={kind} />
      ) : (
        <SelectField name="kind" label="Kind" value={kind} onChange={({ target }) => setKind(target.value)}>
          <option value="data">Keys and values</option>
          <option value="imagePull">A login for pulling images</option>
        </SelectField>
      )}
      {kind === "imagePull" ? (
        <>
          <TextField name="imagePull.server" label="Image registry" placeholder="registry.example.com" required />
          <TextField name="imagePull.username" label="Username" required />
          <TextField name="imagePull.password" label="Password" type="password" autoComplete="new-password" required />
        </>
      ) : (
        <Pairs stored={secret?.keys} />
      )}
    </>
  );
}

function Pairs({ stored }: { stored?: string[] }) {
  const [rows, setRows] = useState((stored ?? ["token"]).map((key, id) => ({ id, key })));
  const [nextId, setNextId] = useState(rows.length);
  function add() {
    setRows([...rows, { id: nextId, key: "" }]);
    setNextId(nextId + 1);
  }
  const removed = stored?.filter((key) => !rows.some((row) => row.key.trim() === key)) ?? [];
  return (
    <>
      <input type="hidden" name="rows" value={rows.map(({ id }) => id).join()} />
      {rows.map(({ id, key }) => (
        <div key={id} className="grid grid-cols-[2fr_3fr_auto] items-start gap-x-2">
          <TextField
            name={`key${id}`}
            label="Key"
            value={key}
            onChange={({ target }) => setRows(rows.map((row) => (row.id === id ? { id, key: target.value } : row)))}
          />
          <Field name={`value${id}`} label="Value">
            {(control) => (
              <TextArea {...control} rows={1} className="min-h-9" placeholder={stored?.includes(key.trim()) ? "Unchanged" : ""} />
            )}
          </Field>
          <Button
            small
            look="quiet"
            className="mt-7.5"
            aria-label={`Remove ${key.trim() || "this row"}`}
            disabled={rows.length === 1}
            onClick={() => setRows(rows.filter((row) => row.id !== id))}
          >
            <Trash2 />
          </Button>
        </div>
      ))}
      <Button small look="quiet" onClick={add}>
        <Plus /> Another key
      </Button>
      {removed.length > 0 && <Notice tone="warn">Saving deletes what is stored under {removed.join(", ")}.</Notice>}
    </>
  );
}
