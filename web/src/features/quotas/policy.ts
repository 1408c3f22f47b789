import type { Schemas } from "@/lib/api";

/** A policy's amounts by the names that the server's errors use: quota.requests.cpu, limits.container.max.cpu. */
export type Amounts = Record<string, string>;

type Limits = Record<string, Record<string, Amounts>>;

/** What an accelerator's field holds when it has no quota. An empty one is zero. */
export const unlimited = "unlimited";

export const grantLists = ["kinds", "priorityClasses", "taints", "externalIPs", "allowFrom", "hosts"] as const;
export type GrantList = (typeof grantLists)[number];

/** A policy's grants as they are typed. */
export interface GrantTexts {
  lists: Partial<Record<GrantList, string>>;
  nodeName: boolean;
}

export function grantTextsOf({ grants = {} }: Schemas["BindingRequest"]): GrantTexts {
  return { lists: Object.fromEntries(grantLists.map((list) => [list, grants[list]?.join(", ")])), nodeName: grants.nodeName ?? false };
}

export function amountsOf({ quota = {}, guaranteed = {}, limits = {}, grants = {} }: Schemas["BindingRequest"]): Amounts {
  const named = (prefix: string, amounts: Amounts) => Object.entries(amounts).map(([key, amount]) => [`${prefix}.${key}`, amount] as const);
  const bounds = Object.entries(limits as Limits).flatMap(([kind, bounds]) =>
    Object.entries(bounds).flatMap(([bound, amounts]) => named(`limits.${kind}.${bound}`, amounts)),
  );
  const lifted = (grants.unlimited ?? []).map((key) => [`quota.${key}`, unlimited] as const);
  return Object.fromEntries([...named("quota", quota), ...lifted, ...named("guaranteed", guaranteed), ...bounds]);
}

export function policyOf(
  amounts: Amounts,
  { lists, nodeName }: GrantTexts,
): Pick<Schemas["BindingRequest"], "quota" | "guaranteed" | "limits" | "grants"> {
  const grants: Schemas["Grants"] = { nodeName };
  for (const list of grantLists) grants[list] = lists[list]?.match(/[^\s,]+/g) ?? undefined;
  const quota: Amounts = {};
  let guaranteed: Amounts | undefined;
  const limits: Limits = {};
  for (const [name, text] of Object.entries(amounts)) {
    const [part, ...steps] = name.split(".");
    const [kind = "", bound = "", ...key] = steps;
    if (!text.trim()) continue;
    if (part === "quota" && text.trim().toLowerCase() === unlimited) (grants.unlimited ??= []).push(steps.join("."));
    else if (part === "quota") quota[steps.join(".")] = text.trim();
    else if (part === "guaranteed") (guaranteed ??= {})[steps.join(".")] = text.trim();
    else ((limits[kind] ??= {})[bound] ??= {})[key.join(".")] = text.trim();
  }
  return { quota, guaranteed, limits, grants };
}
