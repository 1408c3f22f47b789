import { count } from "@/lib/words";
import { nameOf, useDiagnostics, type Instance } from "./instance";

const list = (names: string[]) => new Intl.ListFormat("en").format(new Set(names));

/** The pods that a stop or an uninstall ends, and the queues that it leaves. */
export function Ending({ instance }: { instance: Instance }) {
  const { pods = [], queues = [] } = useDiagnostics(instance).data ?? {};
  const live = pods.filter(({ finished }) => !finished);
  const joined = queues.filter(({ state }) => state !== "deactivated").map(({ queue }) => queue);
  if (live.length + joined.length === 0) return null;
  return (
    <p>
      {live.length > 0 && `It has ${count(live.length, "pod")}, of ${list(live.map(({ workload }) => nameOf(workload)))}. `}
      {joined.length > 0 && `It leaves queue ${list(joined)}.`}
    </p>
  );
}
