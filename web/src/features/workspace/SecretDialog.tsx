import { Plus } from "lucide-react";
import { useState, type ReactElement } from "react";
import { Button } from "@/components/Button";
import { FormDialog } from "@/components/Dialog";
import { Field, SelectField, TextField, type Fields } from "@/components/Form";
import { TextArea } from "@/components/Inputs";
import { client, type Schemas } from "@/lib/api";
import { ifUnchanged } from "@/lib/version";

type Stored = Schemas["StoredSecret"];

export const isImagePull = (secret?: Stored) => secret?.type === "kubernetes.io/dockerconfigjson";

function contentOf(field: Fields): Schemas["SecretContent"] {
  if (field("kind") === "imagePull") {
    return {
      imagePull: { server: field("imagePull.server"), username: field("imagePull.username"), password: field("imagePull.password") },
    };
  }
  const pairs = Array.from({ length: Number(field("pairs")) }, (_, n) => [field(`key${n}`).trim(), field(`value${n}`)] as const).filter(
    ([key]) => key,
  );
  const data = Object.fromEntries(pairs);
  if (Object.keys(data).length < pairs.length) throw new Error("each key can be given only once");
  return { data };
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
          ? "All its present values are lost. Running pods may keep them until they restart."
          : "Charts refer to it by its name and a key."
      }
      action="Save"
      etag={secret?.etag}
      onSubmit={async (field) =>
        client.PUT("/workspaces/{workspace}/bindings/{cluster}/secrets/{secret}", {
          params: { path: { ...path, secret: secret?.name ?? field("secret") }, header: ifUnchanged(field("etag")) },
          body: contentOf(field),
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
  const [keys, setKeys] = useState(secret?.keys ?? ["token"]);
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
        <>
          <input type="hidden" name="pairs" value={keys.length} />
          {keys.map((key, n) => (
            <div key={n} className="grid grid-cols-[1fr_2fr] gap-3">
              <TextField name={`key${n}`} label="Key" defaultValue={key} required={n === 0} />
              <Field name={`value${n}`} label="Value">
                {(control) => <TextArea {...control} rows={1} className="min-h-9" required={n === 0} />}
              </Field>
            </div>
          ))}
          <Button small look="quiet" onClick={() => setKeys([...keys, ""])}>
            <Plus /> Another key
          </Button>
        </>
      )}
    </>
  );
}
