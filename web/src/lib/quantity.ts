// Kubernetes quantities, and quota keys in the words of someone who does not know Kubernetes.

import type { Schemas } from "./api";
import { count, plain } from "./words";

const decimal = { n: 1e-9, u: 1e-6, m: 1e-3, k: 1e3, M: 1e6, G: 1e9, T: 1e12, P: 1e15, E: 1e18 };
const binary = { Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40, Pi: 2 ** 50, Ei: 2 ** 60 };
const factors: Partial<Record<string, number>> = { ...decimal, ...binary };

/** The number that a quantity from the server stands for. A missing one is 0. */
export function amount(quantity = "0"): number {
  const [, digits, suffix = ""] = /^(.*?)([numkMGTPE]|[KMGTPE]i)?$/.exec(quantity) ?? [];
  return Number(digits) * (factors[suffix] ?? 1);
}

export function bytes(value: number): string {
  const [unit, size] = Object.entries(binary).findLast(([, size]) => value >= size) ?? ["", 1];
  return value === 0 ? "0" : `${plain(value / size, 1)} ${unit}B`;
}

type Noun = Schemas["ResourceNoun"];

const formats: Record<Noun["unit"], (value: number) => string> = {
  count: plain,
  cores: (value) => plain(value, 3),
  bytes,
  mebibytes: (value) => bytes(value * binary.Mi),
};

let known: Noun[] = [];

/** Takes the server's names of resources. No signed-in page is shown before this. */
export function learnResources(nouns: Noun[]) {
  known = nouns;
}

export interface Resource {
  label: string;
  unit: Noun["unit"];
  format: (value: number) => string;
  /** Its place in a list: what people ask about comes first. */
  rank: number;
  /** It always gets a bar. */
  main: boolean;
  /** A GPU or its like. Any extended resource and any DeviceClass may be one, but not a share of a card. */
  accelerator: boolean;
}

const deviceClass = /\.deviceclass\.resource\.k8s\.io\/devices$/;

const isAccelerator = (key: string) =>
  deviceClass.test(key) || (key.includes("/") && !/^(count\/|limits\.)|(k8s|kubernetes)\.io\/|\/.*(mem|cores|percent)/.test(key));

export function resource(quotaKey: string): Resource {
  const key = quotaKey.replace(/^requests\./, "");
  const rank = known.findIndex((entry) => entry.key === key);
  const accelerator = isAccelerator(key);
  const noun = known[rank];
  if (noun) return { label: noun.label, unit: noun.unit, format: formats[noun.unit], rank, main: noun.main, accelerator };
  const unit = /\/(gpumem|dcumem|vgpu-memory)$/.test(key) ? "mebibytes" : /(storage|memory|hugepages-.*)$/.test(key) ? "bytes" : "count";
  return {
    label: accelerator ? key.replace(deviceClass, " devices") : quotaKey,
    unit,
    format: formats[unit],
    rank: known.length,
    main: false,
    accelerator,
  };
}

export const byRank = (a: string, b: string) => resource(a).rank - resource(b).rank || a.localeCompare(b);

/** CPUs, memory, accelerators and storage in a few words, from amounts by quota key. Those of which there is none are left out. */
export function briefParts(amounts: Record<string, string | number>): string[] {
  const of = (key: string) => amount(String(amounts[`requests.${key}`] ?? amounts[key] ?? 0));
  const [cpus, memory, gpus, storage] = ["cpu", "memory", "nvidia.com/gpu", "storage"].map(of);
  // A request is for each card. HAMi's own key adds the cards up.
  const gpuMemory = Math.max(of("nvidia.com/gpumem"), of("limits.nvidia.com/gpumem")) * binary.Mi;
  const others = Object.keys(amounts)
    .filter((key) => resource(key).accelerator && !resource(key).main && of(key) > 0)
    .map((key) => `${plain(of(key))} ${resource(key).label.replace(/ devices$/, of(key) === 1 ? " device" : " devices")}`);
  return [
    cpus && count(cpus, "CPU"),
    memory && bytes(memory),
    gpus && count(gpus, "GPU"),
    gpuMemory && `${bytes(gpuMemory)} GPU memory`,
    ...others,
    storage && `${bytes(storage)} storage`,
  ].filter((part) => typeof part === "string");
}

export const brief = (amounts: Record<string, string | number>) => briefParts(amounts).join(" · ");

/** Whether a quota key counts accelerators or parts of them, which people want to see however little is used. */
export const isScarce = (key: string) => resource(key).accelerator || /\/gpu(mem|cores)$/.test(key);
