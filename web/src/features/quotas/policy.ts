import type { Schemas } from "@/lib/api";

/** A policy's amounts by the names that the server's errors use: quota.requests.cpu, limits.container.max.cpu. */
export type Amounts = Record<string, string>;

type Limits = Record<string, Record<string, Amounts>>;

export function amountsOf({ quota = {}, limits = {} }: Schemas["BindingRequest"]): Amounts {
  const named = (prefix: string, amounts: Amounts) => Object.entries(amounts).map(([key, amount]) => [`${prefix}.${key}`, amount] as const);
  const bounds = Object.entries(limits as Limits).flatMap(([kind, bounds]) =>
    Object.entries(bounds).flatMap(([bound, amounts]) => named(`limits.${kind}.${bound}`, amounts)),
  );
  return Object.fromEntries([...named("quota", quota), ...bounds]);
}

export function policyOf(amounts: Amounts): Pick<Schemas["BindingRequest"], "quota" | "limits"> {
  const quota: Amounts = {};
  const limits: Limits = {};
  for (const [name, text] of Object.entries(amounts)) {
    const [part, ...steps] = name.split(".");
    const [kind = "", bound = "", ...key] = steps;
    if (!text.trim()) continue;
    if (part === "quota") quota[steps.join(".")] = text.trim();
    else ((limits[kind] ??= {})[bound] ??= {})[key.join(".")] = text.trim();
  }
  return { quota, limits };
}
