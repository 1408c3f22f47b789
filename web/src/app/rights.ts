import type { Query } from "@tanstack/react-query";
import { queries, sessionKey, type Schemas } from "@/lib/api";
import { resourcesKey } from "./resources";

type Me = Schemas["Me"];

const isPersonal = ({ queryKey: [name] }: Query) => name !== sessionKey[0] && name !== resourcesKey[0];

/** A page whose data is gone starts afresh, without what it held in its own state, such as a log or an open dialog. */
function forget(matches: (query: Query) => boolean) {
  queries.removeQueries({ predicate: (query) => isPersonal(query) && matches(query) });
  queries.getMutationCache().clear();
}

/** An owner sees nothing that a deployer does not, and an admin's roles count for nothing. */
function seesLessOf(before: Me, after: Me) {
  const lowered = (workspace: string) =>
    after.roles[workspace] !== before.roles[workspace] && (after.roles[workspace] ?? "viewer") === "viewer";
  return after.admin ? [] : Object.keys(before.roles).filter(lowered);
}

function adapt(before: Me, after: Me | null) {
  if (after?.username !== before.username || (before.admin && !after.admin)) {
    forget(() => true);
    return;
  }
  const lost = seesLessOf(before, after);
  if (lost.length > 0) forget((query) => !query.isActive() || lost.some((name) => query.queryHash.includes(JSON.stringify(name))));
  // What is only read again keeps its place, so a promotion loses nothing that is being typed.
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
