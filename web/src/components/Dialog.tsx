import clsx from "clsx";
import { X } from "lucide-react";
import { Dialog as Radix } from "radix-ui";
import { useState, type ReactElement, type ReactNode } from "react";
import { isStale, useReload } from "@/lib/version";
import { Button } from "./Button";
import { Form, plainFailure, TextField, type Fields, type FormProps } from "./Form";
import { Stale } from "./Stale";

interface DialogProps {
  trigger: ReactElement;
  title: string;
  description: ReactNode;
  wide?: boolean;
}

/** The content is made afresh each time that the dialog opens. */
export function Dialog({ trigger, title, description, wide, children }: DialogProps & { children: (close: () => void) => ReactNode }) {
  const [open, setOpen] = useState(false);
  return (
    <Radix.Root open={open} onOpenChange={setOpen}>
      <Radix.Trigger asChild>{trigger}</Radix.Trigger>
      <Radix.Portal>
        <Radix.Overlay className="fixed inset-0 z-40 flex items-start justify-center overflow-y-auto bg-scrim p-3 sm:py-[10vh]">
          <Radix.Content
            // A stray click must not throw away what was typed.
            onInteractOutside={(event) => event.preventDefault()}
            className={clsx(
              "relative w-full min-w-0 rounded-xl border bg-surface p-5 shadow-float outline-none sm:p-6",
              wide ? "max-w-3xl" : "max-w-md",
            )}
          >
            <Radix.Title className="pr-8 text-lg font-semibold tracking-tight">{title}</Radix.Title>
            <Radix.Description className="mt-1 mb-5 text-muted">{description}</Radix.Description>
            {children(() => setOpen(false))}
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
      <Radix.Close asChild>
        <Button>Cancel</Button>
      </Radix.Close>
      <Button type="submit" look={danger ? "danger" : "primary"} busy={busy} disabled={disabled}>
        {action}
      </Button>
    </div>
  );
}

type FormDialogProps<Result> = DialogProps & Omit<FormProps<Result>, "footer"> & { action: string; danger?: boolean };

export function FormDialog<Result>({ trigger, title, description, wide, action, danger, onDone, ...form }: FormDialogProps<Result>) {
  const [round, reload] = useReload();
  const { etag, failure = plainFailure } = form;
  function load(close: () => void) {
    // What exists already is in the list behind the dialog, and is changed from there.
    if (!etag) close();
    reload();
  }
  return (
    <Dialog {...{ trigger, title, description, wide }}>
      {(close) => (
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
      )}
    </Dialog>
  );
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
  remove: (field: Fields) => Promise<unknown>;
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
