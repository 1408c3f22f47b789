import clsx from "clsx";
import { X } from "lucide-react";
import { Dialog as Radix } from "radix-ui";
import { createContext, use, useEffect, useEffectEvent, useRef, useState, type ReactElement, type ReactNode } from "react";
import { queries } from "@/lib/api";
import { isStale, useReload } from "@/lib/version";
import { Button } from "./Button";
import { Form, InDialog, plainFailure, TextField, type FormProps, type OpenForm } from "./Form";
import { discardQuestion, overlayClass, panelClass, useAsk } from "./Question";
import { Stale } from "./Stale";

interface DialogProps {
  trigger: ReactElement;
  title: string;
  description: ReactNode;
  wide?: boolean;
}

const Cancel = createContext<(() => void) | undefined>(undefined);

/** The content is made afresh each time that the dialog opens. Escape and Close ask before they lose edits; Cancel means that. */
export function Dialog({ trigger, title, description, wide, children }: DialogProps & { children: (close: () => void) => ReactNode }) {
  const [open, setOpen] = useState(false);
  const form = useRef<OpenForm>(null);
  const ask = useAsk();
  async function leave(asking: boolean) {
    if (form.current && !(await form.current.cancel())) return;
    if (asking && form.current?.isUnsaved() && !(await ask(discardQuestion))) return;
    setOpen(false);
  }
  return (
    <Radix.Root open={open} onOpenChange={(opening) => (opening ? setOpen(true) : void leave(true))}>
      <Radix.Trigger asChild>{trigger}</Radix.Trigger>
      <Radix.Portal>
        <Radix.Overlay className={overlayClass}>
          <Radix.Content
            // A stray click must not throw away what was typed.
            onInteractOutside={(event) => event.preventDefault()}
            className={clsx(panelClass, wide ? "max-w-3xl" : "max-w-md")}
          >
            <Radix.Title className="pr-8 text-lg font-semibold tracking-tight">{title}</Radix.Title>
            <Radix.Description className="mt-1 mb-5 text-muted">{description}</Radix.Description>
            <InDialog value={form}>
              <Cancel value={() => void leave(false)}>{children(() => setOpen(false))}</Cancel>
            </InDialog>
            <Radix.Close asChild>
              <Button look="quiet" small aria-label="Close" className="absolute top-5 right-4">
                <X />
              </Button>
            </Radix.Close>
          </Radix.Content>
        </Radix.Overlay>
      </Radix.Portal>
    </Radix.Root>
  );
}

/** Cancel, and the button that submits the dialog's form. */
export function DialogButtons({ action, busy, danger, disabled }: { action: string; busy: boolean; danger?: boolean; disabled?: boolean }) {
  return (
    <div className="flex justify-end gap-2 pt-2">
      <Button onClick={use(Cancel)}>Cancel</Button>
      <Button type="submit" look={danger ? "danger" : "primary"} busy={busy} disabled={disabled}>
        {action}
      </Button>
    </div>
  );
}

interface FormDialogProps<Result> extends DialogProps, Omit<FormProps<Result>, "footer"> {
  action: string;
  danger?: boolean;
  /** What the fields start from, for a thing that has no etag. */
  startsFrom?: string;
}

export function FormDialog<Result>({
  trigger,
  title,
  description,
  wide,
  action,
  danger,
  onDone,
  startsFrom,
  ...form
}: FormDialogProps<Result>) {
  const [round, reload, restart] = useReload();
  const { etag, failure = plainFailure } = form;
  // A removal holds for the version that the user chose to remove.
  const version = danger ? undefined : (etag ?? startsFrom);
  function load(close: () => void) {
    // What exists already is in the list behind the dialog, and is changed from there.
    if (!etag) close();
    reload();
  }
  return (
    <Dialog {...{ trigger, title, description, wide }}>
      {(close) => (
        <>
          {version !== undefined && <KeepFresh version={version} restart={restart} />}
          <Form
            key={round}
            {...form}
            failure={(error) => (isStale(error) ? <Stale adding={!etag} onLoad={() => load(close)} /> : failure(error))}
            footer={(busy) => <DialogButtons {...{ action, busy, danger }} />}
            onDone={(result) => {
              close();
              onDone?.(result);
            }}
          />
        </>
      )}
    </Dialog>
  );
}

/** The page may be old when a dialog opens. This reads it again, and starts the form from what is new unless the user has begun. */
function KeepFresh({ version, restart }: { version: string; restart: () => void }) {
  const form = use(InDialog);
  const seen = useRef(version);
  const renew = useEffectEvent(() => form?.current?.isUntouched() && restart());
  useEffect(() => void queries.refetchQueries({ queryKey: ["get"], type: "active" }), []);
  useEffect(() => {
    if (seen.current !== version) renew();
    seen.current = version;
  }, [version]);
  return null;
}

/** For what cannot be undone: the form is not submitted until the name has been typed. */
export function TypeToConfirm({ name }: { name: string }) {
  return (
    <TextField
      label={`Type ${name} to confirm`}
      required
      onChange={({ target }) => target.setCustomValidity(target.value === name ? "" : `Type ${name}`)}
    />
  );
}

export interface RemovalProps extends Pick<FormProps<unknown>, "etag" | "failure"> {
  verb: string;
  name: string;
  /** What will be lost. */
  loss: ReactNode;
  remove: FormProps<unknown>["onSubmit"];
}

/** The button in a table's row that removes the row's thing, after asking. */
export function Removal({ verb, name, loss, remove, ...form }: RemovalProps) {
  const trigger = (
    <Button small look="quiet" aria-label={`${verb} ${name}`}>
      {verb}
    </Button>
  );
  return <FormDialog danger trigger={trigger} title={`${verb} ${name}?`} description={loss} action={verb} onSubmit={remove} {...form} />;
}
