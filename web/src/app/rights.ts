import type { Query } from "@tanstack/react-query";
import { matchPath } from "react-router";
import { queries, sessionKey, type Schemas } from "@/lib/api";
import { roles, type Role } from "@/lib/workspace";
import { resourcesKey } from "./resources";

type Me = Schemas["Me"];

const isPersonal = ({ queryKey: [name] }: Query) => name !== sessionKey[0] && name !== resourcesKey[0];

/** How much of a workspace a user sees. An owner sees nothing that a deployer does not. */
function sightOf(me: Me, workspace: string) {
  const role = me.admin ? "owner" : (me.roles[workspace] as Role);
  return Math.min(roles.indexOf(role), roles.indexOf("deployer"));
}

function openPageShowsTooMuch(before: Me, after: Me | null) {
  if (after?.username !== before.username) return true;
  const workspace = matchPath("/workspaces/:workspace/*", location.pathname)?.params.workspace;
  if (workspace) return sightOf(after, workspace) < sightOf(before, workspace);
  return before.admin && !after.admin && matchPath("/admin/*", location.pathname) !== null;
}

/**
 * A page whose data is gone starts afresh, without what it held in its own state, such as a log or an open dialog.
 * One that is only read again keeps its place, and loses nothing that is being typed.
 */
function adapt(before: Me, after: Me | null) {
  const afresh = openPageShowsTooMuch(before, after);
  queries.removeQueries({ predicate: (query) => isPersonal(query) && (afresh || query.getObserversCount() === 0) });
  queries.getMutationCache().clear();
  void queries.invalidateQueries({ predicate: isPersonal });
}

/** Keeps the cache, and so the screen, to what the user may see now. */
export function followRights() {
  let known: Me | null | undefined;
  queries.getQueryCache().subscribe(({ query }) => {
    if (isPersonal(query as Query)) return;
    // An answer that equals the last one keeps its identity.
    const before = known;
    known = queries.getQueryData<Me | null>(sessionKey);
    if (before && known !== before) adapt(before, known ?? null);
  });
}
