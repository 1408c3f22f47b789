import { useState } from "react";
import { recall, remember } from "@/lib/storage";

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
export function useDraft(key: string, fresh: Draft, asked: Partial<Draft>) {
  const [state, setState] = useState(() => {
    const kept = stored(key);
    return { draft: { ...fresh, ...kept, ...asked }, restored: kept !== null, kept: kept !== null, unsaved: false };
  });
  return {
    ...state,
    change(change: Partial<Draft>) {
      const draft = { ...state.draft, ...change };
      const kept = remember(key, JSON.stringify(draft));
      setState({ ...state, draft, kept, unsaved: !kept });
    },
    discard() {
      remember(key, null);
      setState({ draft: fresh, restored: false, kept: false, unsaved: false });
    },
    forget: () => remember(key, null),
  };
}
