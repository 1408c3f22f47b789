// An event's changes and details, in the words that the console's forms use.

import type { Schemas } from "@/lib/api";
import { lifetimeLabel } from "@/lib/lifetime";
import { amount, resource } from "@/lib/quantity";
import { count, sentence } from "@/lib/words";

type Change = Schemas["Change"];

const labels: Partial<Record<string, string>> = {
  accept: "Accepted",
  allowedHosts: "Allowed host",
  caCert: "Certificate authority",
  charts: "Listed chart",
  defaultIn: "Default in",
  deleteClaims: "Volumes to delete",
  digest: "Chart’s content",
  expiresAt: "End",
  "grants.allowFrom": "Traffic from",
  "grants.externalIPs": "External IP",
  "grants.hosts": "Shared host",
  "grants.kinds": "Granted kind",
  "grants.nodeName": "Pods may name their node",
  "grants.priorityClasses": "Granted priority class",
  "grants.taints": "Tolerated taint",
  "grants.unlimited": "Unlimited",
  idleLimitSeconds: "Idle limit",
  keys: "Key",
  left: "Left on the cluster",
  lifetimeSeconds: "New instances stop after",
  maxLifetimeSeconds: "At the latest after",
  override: "Overruled",
  plainHttp: "Without TLS",
  publicUrl: "Public address",
  role: "Role",
  server: "Address",
  url: "URL",
  values: "Value",
};

/** A name that has no label is spelt out: lastOwnerOf becomes "Last owner of". */
const spelt = (name: string) => name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`).replaceAll(".", " ");
const labelOf = (name: string) => labels[name] ?? sentence(spelt(name));

const yesOrNo = (text: string) => (text === "true" ? "yes" : text === "false" ? "no" : text);
const moment = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });
const amountOf = (key: string, text: string) => resource(key).format(amount(text));

function subjectOf({ field, key }: Change) {
  if (!key) return labelOf(field);
  if (field === "quota") return `${resource(key).label} in the quota`;
  if (field === "guaranteed") return `Guaranteed ${resource(key).label}`;
  if (field.startsWith("limits.")) return `${resource(key).label}, ${spelt(field.slice("limits.".length))}`;
  return field === "role" ? `Role in ${key}` : `${labelOf(field)} ${key}`;
}

function valueOf({ field, key = "" }: Change, text: string) {
  if (field === "quota" || (field.startsWith("limits.") && !field.endsWith("Ratio"))) return amountOf(key, text);
  if (field.endsWith("Seconds")) return lifetimeLabel(Number(text)).toLowerCase();
  if (field === "expiresAt") return moment.format(new Date(text));
  return field === "description" ? `“${text}”` : yesOrNo(text);
}

export function changeInWords(change: Change) {
  const { field, kind, from, to } = change;
  if (field === "moreValues") return `And ${count(Number(to), "more value")}`;
  const subject = subjectOf(change);
  if (from && to) return `${subject}: from ${valueOf(change, from)} to ${valueOf(change, to)}`;
  if (to) return `${subject}: set to ${valueOf(change, to)}`;
  return from ? `${subject}: removed, was ${valueOf(change, from)}` : `${subject}: ${kind}`;
}

function detailInWords(name: string, text: string) {
  if (name === "quota") {
    const entries = [...text.matchAll(/([^[\s]+):([^\]\s]+)/g)];
    return entries.map(([, key = "", quantity = ""]) => `${resource(key).label} ${amountOf(key, quantity)}`).join(", ");
  }
  // It is JSON, which may have been cut short.
  if (name === "grants")
    return text
      .replace(/"(\w+)":/g, (_, key: string) => `${spelt(key)} `)
      .replace(/[[\]{}"]|\s*true/g, "")
      .replaceAll(",", ", ");
  if (name === "lifetime") return lifetimeInWords(text);
  return name === "failure" ? text.replaceAll("-", " ") : yesOrNo(text);
}

const secondsIn: Partial<Record<string, number>> = { d: 86_400, h: 3600, m: 60, s: 1 };

function lifetimeInWords(text: string) {
  if (text === "0") return "no end";
  const seconds = [...text.matchAll(/([\d.]+)([a-z]+)/g)].reduce((sum, [, n, unit = ""]) => sum + Number(n) * (secondsIn[unit] ?? NaN), 0);
  return seconds ? lifetimeLabel(seconds) : text;
}

/** Details that give settings as a request sent or left them. An event's changes say that better. */
const settings = new Set(["disabled", "grants", "isolated", "lifetime", "password", "podSecurity", "quota", "role"]);

export function detailsInWords({ details = {}, changes = [] }: Pick<Schemas["Event"], "details" | "changes">) {
  const told = (name: string) => (changes.length > 0 && settings.has(name)) || changes.some(({ field }) => field === name);
  return Object.entries(details)
    .filter(([name]) => name !== "operation" && name !== "username" && !told(name))
    .map(([name, text]) => [labelOf(name), detailInWords(name, text)])
    .filter(([, words]) => words)
    .map((parts) => parts.join(": "));
}
