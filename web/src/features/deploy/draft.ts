import { useEffect, useEffectEvent, useRef, useState } from "react";
import { useParam } from "@/lib/address";
import type { Schemas } from "@/lib/api";
import type { Once } from "@/lib/intent";
import { useMe } from "@/lib/session";
import { onStorage } from "@/lib/storage";
import { useUnsaved } from "@/lib/unsaved";
import { useWorkspace } from "@/lib/workspace";
import { DraftStore, releaseClosedTabs, type Kept } from "./draftStore";

/** All that the user has chosen on the deploy page. */
export interface Draft {
  name: string;
  cluster: string;
  version: string;
  preset: string;
  /** In seconds. Empty leaves it to the workspace, or as it is. */
  lifetime: string;
  valuesYaml: string;
  /** What was typed into fields and could not go into the document, by the field's path. Nothing is deployed while there is any. */
  unapplied?: Partial<Record<string, { title: string; text?: string; why: string }>>;
  /** The revision that an upgrade's draft began from; 0 for an install. */
  baseRevision: number;
}

/** What a request had besides the draft. The server knows a repeat only if all of it is the same. */
export interface Sent {
  once: Once;
  extras: Pick<Schemas["DeployRequest"], "version" | "override" | "accept" | "reviewed" | "whenFree" | "waitAtMost">;
}

interface State {
  draft: Draft;
  status: "none" | "restored" | "saved" | "unsaved" | "discarded";
  /** It is not known to have been written for this very instance. */
  doubtful?: boolean;
  /** What Undo brings back. */
  discarded?: Draft;
  /** The restored draft had been sent like this, and its page saw no answer. */
  sent?: Sent;
}

/** A draft that this browser keeps until it is deployed or discarded. What the address asks for wins over a kept one. */
export function useDraft(chart: string, fresh: Draft, instance?: Schemas["Instance"]) {
  const [{ username }, { name: workspace }] = [useMe(), useWorkspace()];
  const [[version, setVersion], [preset, setPreset]] = [useParam("version"), useParam("preset")];
  const subject = `${workspace}:${instance ? `upgrade:${instance.name}` : `install:${chart}`}`;
  const [store] = useState(() => new DraftStore(username, subject, instance?.createdAt));
  function restored(kept?: Kept, asked?: Partial<Draft>): State {
    const draft = { ...fresh, ...kept?.draft, ...asked };
    if (!kept) return { draft, status: "none" };
    const doubtful = kept.instance !== instance?.createdAt;
    const asSent = !doubtful && draft.version === kept.draft.version && draft.preset === kept.draft.preset;
    return { draft, status: "restored", doubtful, sent: asSent ? kept.sent : undefined };
  }
  const [state, setState] = useState(() => restored(store.kept, { ...(version && { version }), ...(preset && { preset }) }));
  // Ahead of the next render, for a second change in the same tick.
  const latest = useRef(state);

  function show(next: State) {
    latest.current = next;
    setState(next);
  }

  /** On a reload the address would win, so it gives way. */
  function override(choices: Partial<Draft>) {
    if (choices.version !== undefined && version) setVersion("");
    if (choices.preset !== undefined && preset) setPreset("");
  }

  function change(part: Partial<Draft>) {
    const draft = { ...latest.current.draft, ...part };
    show({ draft, status: store.save(draft) ? "saved" : "unsaved" });
    override(part);
  }

  const saveIfLost = useEffectEvent(() => store.isLost() && change({}));
  useEffect(() => {
    store.hold();
    void releaseClosedTabs().then(() => store.hold());
    return onStorage(() => saveIfLost());
  }, [store]);
  useUnsaved((samePage) => !samePage && latest.current.status === "unsaved");

  const { discarded } = state;
  return {
    ...state,
    outdated: state.draft.baseRevision !== fresh.baseRevision,
    others: store.others,
    change,
    open: (other: Kept) => {
      store.hold(other);
      show(restored(other));
      override(other.draft);
    },
    discard: () => {
      store.remove();
      show({ draft: fresh, status: "discarded", discarded: latest.current.draft });
    },
    undo: discarded && (() => change(discarded)),
    /** Keeps the request with the draft until that is changed, so that it can be repeated after a reload. */
    sending: (sent: Sent) => store.save(latest.current.draft, sent),
    refused: () => {
      // One without changes was stored only for its request.
      if (["none", "discarded"].includes(latest.current.status)) store.remove();
      else store.unsend();
      show({ ...latest.current, sent: undefined });
    },
    /** For a draft that has been deployed. */
    forget: () => {
      store.remove();
      show({ draft: latest.current.draft, status: "none" });
    },
  };
}

export type Drafts = ReturnType<typeof useDraft>;
