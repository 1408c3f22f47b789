import { amount, bytes, resource } from "@/lib/quantity";
import { plain } from "@/lib/words";
import { unlimited } from "./policy";

const quantity = /^\+?(\d+\.?\d*|\.\d+)([eE][+-]?\d+|[numkMGTPE]|[KMGTPE]i)?$/;

const some = (value: number, one: string, many = `${one}s`) => `${plain(value, 9)} ${value === 1 ? one : many}`;

function inBytes(value: number, digits: string, suffix: string) {
  const typed = `${plain(Number(digits), 9)} ${suffix}B`;
  if (suffix.endsWith("i")) return typed === bytes(value) ? typed : `${typed}, which is ${bytes(value)}`;
  if (/^[kMGTPE]$/.test(suffix)) return `${typed}, which is ${bytes(value)}`;
  if (suffix === "m") return `${some(value, "byte")}: m means thousandths`;
  return value < 1024 ? some(value, "byte") : `${some(value, "byte")}, which is ${bytes(value)}`;
}

/** What Kubernetes takes the text for, as an amount of a resource or of a quota's key. Nothing if it is no amount. */
export function inWords(key: string, typed: string): string {
  const text = typed.trim();
  const { unit, label, format, accelerator } = resource(key);
  if (accelerator && text.toLowerCase() === unlimited) return "No limit";
  const [matched, digits = "", suffix = ""] = quantity.exec(text) ?? [];
  if (!matched) return "";
  const value = Number(amount(text).toPrecision(15));
  if (unit === "bytes") return inBytes(value, digits, suffix);
  if (unit === "mebibytes") return `${plain(value, 9)} MiB${value >= 1024 ? `, which is ${format(value)}` : ""}`;
  if (unit === "cores") return value > 0 && value < 1 ? `${plain(value, 9)} of a CPU` : some(value, "CPU");
  if (!/^[\w ]+s$/.test(label)) return `${plain(value, 9)} in all`;
  const nouns = label.replace(/^[A-Z](?=[a-z])/, (letter) => letter.toLowerCase());
  return some(value, nouns.slice(0, -1), nouns);
}

/** The same for a field such as limits.container.max.cpu. A ratio is no amount of its resource. */
export function limitInWords(name: string, typed: string) {
  const [, , bound, ...key] = name.split(".");
  return bound === "maxRatio" ? "" : inWords(key.join("."), typed);
}
