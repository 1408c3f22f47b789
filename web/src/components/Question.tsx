import { AlertDialog } from "radix-ui";
import { createContext, use, useCallback, useState, type ReactNode } from "react";
import { Button } from "./Button";

interface Question {
  title: string;
  text: string;
  /** The answer that changes nothing, which Escape gives too. */
  no: string;
  /** The answer that loses something. Without it the user is only told. */
  yes?: string;
}

export const discardQuestion: Question = {
  title: "Discard your changes?",
  text: "They have not been saved.",
  no: "Keep editing",
  yes: "Discard changes",
};

const Ask = createContext<(question: Question) => Promise<boolean>>(() => Promise.reject(new Error("useAsk needs Questions")));

export const useAsk = () => use(Ask);

export const overlayClass = "fixed inset-0 z-40 flex items-start justify-center overflow-y-auto bg-scrim p-3 sm:py-[10vh]";
export const panelClass = "relative w-full min-w-0 rounded-xl border bg-surface p-5 shadow-float outline-none sm:p-6";

/** Shows a question above any dialog, and goes on showing it when what asked has gone. */
export function Questions({ children }: { children: ReactNode }) {
  const [open, setOpen] = useState<Question & { focused: Element | null; resolve: (yes: boolean) => void }>();
  const ask = useCallback(
    (question: Question) => new Promise<boolean>((resolve) => setOpen({ ...question, focused: document.activeElement, resolve })),
    [],
  );
  function answer(yes: boolean) {
    setOpen(undefined);
    open?.resolve(yes);
  }
  return (
    <Ask value={ask}>
      {children}
      {open && (
        <AlertDialog.Root open onOpenChange={() => answer(false)}>
          <AlertDialog.Portal>
            <AlertDialog.Overlay className={overlayClass}>
              <AlertDialog.Content
                className={`${panelClass} mt-[10vh] max-w-sm`}
                onCloseAutoFocus={() => open.focused instanceof HTMLElement && open.focused.focus()}
              >
                <AlertDialog.Title className="text-lg font-semibold tracking-tight">{open.title}</AlertDialog.Title>
                <AlertDialog.Description className="mt-1 mb-5 text-muted">{open.text}</AlertDialog.Description>
                <div className="flex flex-wrap justify-end gap-2">
                  <AlertDialog.Cancel asChild>
                    <Button>{open.no}</Button>
                  </AlertDialog.Cancel>
                  {open.yes && (
                    <Button look="danger" onClick={() => answer(true)}>
                      {open.yes}
                    </Button>
                  )}
                </div>
              </AlertDialog.Content>
            </AlertDialog.Overlay>
          </AlertDialog.Portal>
        </AlertDialog.Root>
      )}
    </Ask>
  );
}
