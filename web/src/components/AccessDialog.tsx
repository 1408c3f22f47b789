import type { ComponentProps } from "react";
import { Button } from "./Button";
import { FormDialog, type RemovalProps } from "./Dialog";
import { fieldErrors, type Fields } from "./Form";
import { Checkbox } from "./Inputs";
import { Failure } from "./States";
import { Notice } from "./Tone";

export interface OwnerConsent {
  allowNoOwner?: boolean;
}

type Change = (query: OwnerConsent, field: Fields) => Promise<unknown>;

type AccessDialogProps = Omit<ComponentProps<typeof FormDialog>, "onSubmit" | "failure"> & { change: Change };

/** A dialog that changes a user's access. If the server says that a workspace would lose its last owner, it asks for consent. */
export function AccessDialog({ change, ...dialog }: AccessDialogProps) {
  return (
    <FormDialog
      {...dialog}
      onSubmit={(field) => change({ allowNoOwner: field("consent") ? true : undefined }, field)}
      failure={(error) => <LastOwner error={error} />}
    />
  );
}

function LastOwner({ error }: { error: unknown }) {
  const loss = fieldErrors(error).allowNoOwner;
  if (!loss) return <Failure error={error} />;
  return (
    <>
      <Notice tone="warn">{loss}.</Notice>
      <Checkbox name="consent" label="Go on with no owner" required />
    </>
  );
}

/** A table's Removal, for a user or a member. */
export function AccessRemoval({ verb, name, loss, etag, remove }: Omit<RemovalProps, "remove" | "failure"> & { remove: Change }) {
  const trigger = (
    <Button small look="quiet" aria-label={`${verb} ${name}`}>
      {verb}
    </Button>
  );
  return <AccessDialog danger trigger={trigger} title={`${verb} ${name}?`} description={loss} action={verb} etag={etag} change={remove} />;
}
