import { useEffect, useReducer } from "react";
import { Button } from "@/components/Button";
import { Time } from "@/components/Time";
import { Notice } from "@/components/Tone";
import type { Schemas } from "@/lib/api";
import { onStorage } from "@/lib/storage";
import type { Drafts } from "./draft";

const statuses = {
  none: "Your changes are kept as a draft",
  restored: "Draft restored",
  saved: "Draft saved",
  unsaved: "Draft not saved",
  discarded: "Draft discarded",
};

export function DraftStatus({ drafts: { status, discard, undo } }: { drafts: Drafts }) {
  return (
    <span className="flex h-7 items-center justify-between gap-2 text-muted sm:h-9">
      {statuses[status]}
      {status !== "none" && (
        // One button, so that the keyboard stays on it. A double click's second half must not undo the first.
        <Button small onClick={({ detail }) => detail < 2 && (undo ?? discard)()}>
          {undo ? "Undo" : "Discard"}
        </Button>
      )}
    </span>
  );
}

interface Props {
  drafts: Drafts;
  instance?: Schemas["Instance"];
}

export function DraftNotices({ drafts, instance }: Props) {
  return (
    <>
      {drafts.status === "unsaved" && (
        <Notice tone="warn">This browser’s storage is full or switched off, so a reload would lose the draft.</Notice>
      )}
      {instance && drafts.doubtful && (
        <Notice tone="warn">This draft may be for an earlier instance named {instance.name}. Look it over before you upgrade.</Notice>
      )}
      {instance && drafts.outdated && (
        <Notice
          tone="warn"
          title={`${instance.name} has changed since this draft began`}
          actions={
            <>
              <Button onClick={drafts.discard}>Start from revision {instance.revision}</Button>
              <Button onClick={() => drafts.change({ baseRevision: instance.revision })}>Keep my draft</Button>
            </>
          }
        >
          The draft is based on revision {drafts.draft.baseRevision}, and would replace the values of revision {instance.revision}.
        </Notice>
      )}
      <OtherDrafts {...{ drafts, instance }} />
    </>
  );
}

function OtherDrafts({ drafts, instance }: Props) {
  const [, readAgain] = useReducer((round: number) => round + 1, 0);
  useEffect(() => onStorage(readAgain), []);
  return drafts.others().map((other) => {
    const earlier = other.instance !== undefined && other.instance !== instance?.createdAt;
    const open = (
      <Button small onClick={() => drafts.open(other)}>
        Open it
      </Button>
    );
    return (
      <Notice key={other.key} tone="neutral" actions={open}>
        You have {earlier ? "a draft for an earlier instance named" : "another draft for"}{" "}
        <strong className="font-semibold">{other.draft.name}</strong>
        {other.savedAt && (
          <>
            , saved <Time absolute at={other.savedAt} />
          </>
        )}
        .
      </Notice>
    );
  });
}
