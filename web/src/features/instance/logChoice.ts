import { instanceAddress } from "@/lib/address";
import type { Schemas } from "@/lib/api";
import type { Instance } from "./instance";

export type Pod = Schemas["PodState"];

export interface LogChoice {
  pod: string;
  container: string;
  previous: boolean;
}

/** The log that best explains a pod's state. */
export const logOf = (pod: Pod): LogChoice => ({ pod: pod.name, ...pod.log });

export const logQuery = ({ pod, container, previous }: LogChoice) =>
  new URLSearchParams({ pod, container, ...(previous && { previous: "true" }) });

export const logAddress = (instance: Instance, choice: LogChoice) => `${instanceAddress(instance)}/logs?${logQuery(choice).toString()}`;

const containerOf = (pod: Pod, name: string) => pod.containers.find((container) => container.name === name);

/** How much a pod's log has to tell: a failure first, then a start, then ordinary running, then an end. */
function interest(pod: Pod) {
  const container = containerOf(pod, pod.log.container);
  if (pod.failing) return container?.hasLog ? 5 : 4;
  if (pod.status === "Running") return pod.ready ? 2 : 3;
  return container?.hasLog ? 1 : 0;
}

/** Of equal failures the latest tells most. Of other equals the first does, which is a group's leader. */
export function mostTelling(pods: Pod[]) {
  const newer = (a: Pod, b: Pod) => (a.failing ? Date.parse(b.createdAt) - Date.parse(a.createdAt) : 0);
  return pods.toSorted((a, b) => interest(b) - interest(a) || newer(a, b))[0];
}

/** The pod to show while the user has chosen none. One that runs gives way only to one that fails. */
export function podToShow(pods: Pod[], shown?: string) {
  const [best, held] = [mostTelling(pods), pods.find(({ name }) => name === shown)];
  if (!best || !held) return best;
  return interest(best) > interest(held) && (best.failing || held.status !== "Running") ? best : held;
}

/** What the address leaves open is as the pod suggests. */
export function choiceIn(pod: Pod, params: URLSearchParams): LogChoice {
  const named = containerOf(pod, params.get("container") ?? "");
  const container = named ?? containerOf(pod, pod.log.container);
  const previous = params.has("previous") || (!named && pod.log.previous);
  return { pod: pod.name, container: container?.name ?? "", previous: previous && Boolean(container?.restarts) };
}
