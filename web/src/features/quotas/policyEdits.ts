import { useState } from "react";
import { body, client, useChange, type Schemas } from "@/lib/api";
import { useUnsaved } from "@/lib/unsaved";
import { ifUnchanged } from "@/lib/version";
import { amountsOf, grantTextsOf, policyOf } from "./policy";

export interface PolicyPath {
  workspace: string;
  cluster: string;
}

function fieldsOf(policy: Schemas["BindingRequest"], workspace: string) {
  const { namespace = workspace, podSecurity = "baseline", isolated = true } = policy;
  return { amounts: amountsOf(policy), grants: grantTextsOf(policy), namespace, podSecurity, isolated, adopt: false };
}

type PolicyFields = ReturnType<typeof fieldsOf>;

export const requestOf = ({ amounts, grants, ...rest }: PolicyFields) => ({ ...rest, ...policyOf(amounts, grants) });

/** The editor's fields. They follow the stored policy, whose version is `storedEtag`, as long as they hold no edit. */
export function usePolicyEdits(path: PolicyPath, stored: Schemas["BindingRequest"], storedEtag?: string) {
  const [state, setState] = useState(() => fieldsOf(stored, path.workspace));
  // What the fields came from, or were last saved as.
  const [base, setBase] = useState({ fields: state, etag: storedEtag });
  const edited = JSON.stringify(requestOf(state)) !== JSON.stringify(requestOf(base.fields));
  useUnsaved(() => edited);

  const [seenEtag, setSeenEtag] = useState(storedEtag);
  if (seenEtag !== storedEtag) {
    setSeenEtag(storedEtag);
    if (!edited && storedEtag !== base.etag) {
      const fields = fieldsOf(stored, path.workspace);
      setState(fields);
      setBase({ fields, etag: storedEtag });
    }
  }

  const save = useChange(async (fields: PolicyFields) => {
    const params = { path, header: ifUnchanged(base.etag) };
    const { etag } = await body(client.PUT("/workspaces/{workspace}/bindings/{cluster}", { params, body: requestOf(fields) }));
    setBase({ fields, etag });
  });
  return { state, edited, save, etag: base.etag, change: (part: Partial<PolicyFields>) => setState({ ...state, ...part }) };
}
