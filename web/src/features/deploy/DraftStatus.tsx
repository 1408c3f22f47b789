import { Button } from "@/components/Button";
import { Notice } from "@/components/Tone";
import type { Schemas } from "@/lib/api";
import type { Drafts } from "./draft";

export function DraftStatus({ drafts }: { drafts: Drafts }) {
  return (
    <span className="flex h-7 items-center justify-between gap-2 text-muted sm:h-9">
      {drafts.kept ? (drafts.restored ? "Draft restored" : "Draft saved") : "Your changes are kept as a draft"}
      {drafts.kept && (
        <Button small onClick={() => drafts.discard()}>
          Discard
        </Button>
      )}
    </span>
  );
}

export function DraftNotices({ drafts, instance }: { drafts: Drafts; instance?: Schemas["Instance"] }) {
  return (
    <>
      {drafts.unsaved && <Notice tone="warn">This browser’s storage is full or switched off, so a reload would lose the draft.</Notice>}
      {instance && drafts.outdated && (
        <Notice
          tone="warn"
          title={`${instance.name} has changed since this draft began`}
          actions={
            <>
              <Button onClick={() => drafts.discard()}>Start from revision {instance.revision}</Button>
              <Button onClick={() => drafts.change({ baseRevision: instance.revision })}>Keep my draft</Button>
            </>
          }
        >
          The draft is based on revision {drafts.draft.baseRevision}, and would replace the values of revision {instance.revision}.
        </Notice>
      )}
    </>
  );
}
