import { useRef, useState } from "react";
import { useParam } from "@/lib/address";
import type { Schemas } from "@/lib/api";
import { useMe } from "@/lib/session";
import { recall, remember } from "@/lib/storage";
import { useWorkspace } from "@/lib/workspace";

/** All that the user has chosen on the deploy page. */
export interface Draft {
  name: string;
  cluster: string;
  version: string;
  preset: string;
  /** In seconds. Empty leaves it to the workspace, or as it is. */
  lifetime: string;
  valuesYaml: string;
  /** The revision that an upgrade's draft began from; 0 for an install. */
  baseRevision: number;
}

function stored(key: string): Partial<Draft> | null {
  try {
    return JSON.parse(recall(key) ?? "null") as Partial<Draft> | null;
  } catch {
    return null;
  }
}

/** A draft that this browser keeps until it is deployed or discarded. What the address asks for wins over a kept one. */
export function useDraft(chart: string, fresh: Draft, instance?: Schemas["Instance"]) {
  const key = `draft:${useMe().username}:${useWorkspace().name}:${instance ? `upgrade:${instance.name}` : `install:${chart}`}`;
  const [[version, setVersion], [preset, setPreset]] = [useParam("version"), useParam("preset")];
  const [state, setState] = useState(() => {
    const kept = stored(key);
    const draft = { ...fresh, ...kept, ...(version && { version }), ...(preset && { preset }) };
    return { draft, restored: kept !== null, kept: kept !== null, unsaved: false };
  });
  const latest = useRef(state.draft);
  return {
    ...state,
    outdated: state.draft.baseRevision !== fresh.baseRevision,
    change: (change: Partial<Draft>) => {
      const draft = (latest.current = { ...latest.current, ...change });
      const kept = remember(key, JSON.stringify(draft));
      setState({ draft, restored: false, kept, unsaved: !kept });
      // On a reload the address would win, so it gives way.
      if (change.version !== undefined && version) setVersion("");
      if (change.preset !== undefined && preset) setPreset("");
    },
    discard() {
      remember(key, null);
      latest.current = fresh;
      setState({ draft: fresh, restored: false, kept: false, unsaved: false });
    },
    forget: () => remember(key, null),
  };
}

export type Drafts = ReturnType<typeof useDraft>;
