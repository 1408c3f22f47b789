import type { Schemas } from "./api";

/** Says what a diff compares with, which after a failure need not be the latest revision. `next` is the chart's new version. */
export function changesFrom(diff: Schemas["Diff"] | undefined, next: string): string {
  if (diff?.nothingApplied) return "No revision is applied, so there is none to compare with.";
  if (!diff?.revision) return "There is no revision to compare with.";
  const earlier = (diff.earlierRevisions ?? []).map((revision) => `revision ${revision}`).join(" and ");
  const part = earlier && `, which is applied in part, and from what is left of ${earlier}`;
  const version = diff.version && diff.version !== next ? `, and from version ${diff.version} to ${next}` : "";
  return `Changes from revision ${diff.revision}${part}${version}.`;
}
