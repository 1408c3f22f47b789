import { useMutation } from "@tanstack/react-query";
import { useEffect } from "react";
import { useAsk } from "@/components/Question";
import { client, problemOf, queries, sessionKey } from "@/lib/api";
import { draftKeys, keepDraftsOf, mayKeepDrafts, removeDrafts } from "@/lib/drafts";
import { onStorage } from "@/lib/storage";
import { abandonUnsaved, hasUnsaved } from "@/lib/unsaved";
import { count } from "@/lib/words";

function losses() {
  const drafts = draftKeys().length;
  return [
    drafts > 0 && `Signing out deletes your ${count(drafts, "draft")} from this browser, since a draft may hold a password.`,
    hasUnsaved() && "Your changes on this page have not been saved.",
  ].filter(Boolean);
}

/** Ends the session with a fresh page load, so that nothing of it stays in memory. It asks first if that loses anything. */
export function useSignOut() {
  const ask = useAsk();
  async function signOut() {
    const text = losses().join(" ");
    if (text && !(await ask({ title: "Sign out and lose what you typed?", text, no: "Stay signed in", yes: "Sign out" }))) return;
    await client.POST("/auth/logout").catch((error: unknown) => {
      if (problemOf(error)?.status !== 401) throw error; // The session had ended already.
    });
    removeDrafts();
    abandonUnsaved();
    location.assign("/sign-in");
  }
  return useMutation({ mutationFn: signOut });
}

/** Makes the browser's drafts this user's, and notices at once when another tab signs out, or in as someone else. */
export function useDraftsOf(user?: string) {
  useEffect(() => {
    if (user === undefined) return;
    keepDraftsOf(user);
    return onStorage(() => {
      if (!mayKeepDrafts(user)) void queries.invalidateQueries({ queryKey: sessionKey }, { cancelRefetch: false });
    });
  }, [user]);
}
