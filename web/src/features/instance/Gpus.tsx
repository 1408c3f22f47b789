import { Bar, sum } from "@/components/Bar";
import { Keep, percent } from "@/components/GpuUse";
import { Card, Facts } from "@/components/Layout";
import { Time } from "@/components/Time";
import { lifetimeLabel } from "@/lib/lifetime";
import { count, plain, sentence } from "@/lib/words";
import { useCan, useWorkspace } from "@/lib/workspace";
import type { Instance } from "./instance";

/** The cards that the instance holds, beside what it does with them. */
export function Gpus({ instance }: { instance: Instance }) {
  const [{ idleLimitSeconds }, deployer] = [useWorkspace(), useCan("deployer")];
  if (!instance.gpus) return null;
  const { held, used, missing, idleSince, keptUntil, stopsAt } = instance.gpus;
  const borrowed = sum((instance.health.borrowed ?? []).map(({ amount }) => amount));
  return (
    <Card title="GPUs" actions={deployer && Boolean(idleLimitSeconds) && !stopsAt && <Keep instance={instance} />}>
      <div className="space-y-3">
        {used !== undefined && (
          <Bar
            label={`${percent(used)} of ${count(held, "GPU")} in use`}
            total={1}
            segments={[{ value: used, className: "bg-series-1" }]}
          />
        )}
        <Facts
          of={{
            Held: plain(held),
            Borrowed: borrowed > 0 && `${plain(borrowed)}, so it may be interrupted`,
            "Really used": used === undefined ? "No data" : percent(used),
            "Idle since": idleSince && <Time absolute at={idleSince} />,
            "Idle limit": idleLimitSeconds && lifetimeLabel(idleLimitSeconds),
            "Kept until": keptUntil && <Time absolute at={keptUntil} />,
          }}
        />
        {missing && <p className="text-code text-muted">{sentence(missing)}.</p>}
      </div>
    </Card>
  );
}
