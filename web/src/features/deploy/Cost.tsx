import type { Schemas } from "@/lib/api";
import { money } from "@/lib/money";

export function Cost({ cost: { perDay, currency, before, whileJobsRun = 0, unpriced = [], partial } }: { cost: Schemas["Cost"] }) {
  const lasting = perDay > 0 || (whileJobsRun === 0 && unpriced.length === 0);
  const figure = (amount: number) => (
    <>
      {(partial === true || unpriced.length > 0) && "At least "}
      <span className="text-xl font-semibold tracking-tight text-ink">{money(amount, currency)}</span> a day
    </>
  );
  return (
    <div role="group" aria-label="Cost" className="text-muted">
      <h3 className="mb-1 font-semibold text-ink">Cost</h3>
      {lasting && <p>{figure(perDay)}</p>}
      {whileJobsRun > 0 && <p>{lasting ? `${money(whileJobsRun, currency)} a day more` : figure(whileJobsRun)} while its Jobs run</p>}
      {before !== undefined && <p className="text-code">It costs {money(before, currency)} a day now.</p>}
      {unpriced.length > 0 && <p className="text-code">No price is set for {unpriced.join(", ")}.</p>}
      {partial && <p className="text-code">Pods that Berth cannot foresee are not counted.</p>}
    </div>
  );
}
