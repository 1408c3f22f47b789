// Drafts may hold passwords, so the browser keeps only those of the user who signed in last, and none once they sign out.

import { keysFrom, recall, remember } from "./storage";

const ownerKey = "drafts-owner";

export const draftsOf = (user: string) => `draft:${user}:`;

export const draftKeys = () => keysFrom("draft:");

/** False in a tab that has yet to learn that its user has signed out, or that another has signed in. */
export const mayKeepDrafts = (user: string) => (recall(ownerKey) ?? user) === user;

function setOwner(user: string) {
  if (!remember(ownerKey, user)) remember(ownerKey, null);
}

/** A session that just ends leaves its drafts for the same user's return. They go when someone else comes. */
export function keepDraftsOf(user: string) {
  setOwner(user);
  for (const key of draftKeys()) if (!key.startsWith(draftsOf(user))) remember(key, null);
}

export function removeDrafts() {
  // First, so that no other tab saves its draft again.
  setOwner("");
  for (const key of draftKeys()) remember(key, null);
}
