import { useState } from "react";
import { Button } from "@/components/Button";
import { FormDialog } from "@/components/Dialog";
import { TextField } from "@/components/Form";
import { Page } from "@/components/Layout";
import { Badge, Notice } from "@/components/Tone";
import { client } from "@/lib/api";
import { useMe } from "@/lib/session";
import { Tokens } from "./Tokens";

export function Account() {
  const me = useMe();
  const [changed, setChanged] = useState(false);
  const changePassword = (
    <FormDialog
      trigger={<Button>Change password</Button>}
      title="Change your password"
      description="Your other sessions end."
      action="Change"
      onSubmit={(field) => client.PUT("/me/password", { body: { currentPassword: field("currentPassword"), password: field("password") } })}
      onDone={() => setChanged(true)}
    >
      <TextField name="currentPassword" label="Current password" type="password" autoComplete="current-password" required />
      <TextField name="password" label="New password" type="password" autoComplete="new-password" hint="At least 8 characters." required />
    </FormDialog>
  );
  return (
    <Page title={me.username} badge={me.admin && <Badge tone="accent">admin</Badge>} lead="Your account." actions={changePassword}>
      {changed && <Notice tone="good">Your password has been changed.</Notice>}
      <Tokens />
    </Page>
  );
}
