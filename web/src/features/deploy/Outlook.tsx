import clsx from "clsx";
import { Clock, Sparkles, Undo2 } from "lucide-react";
import { useRef, type ReactNode } from "react";
import { Button, Spinner } from "@/components/Button";
import { lossesOf } from "@/components/Consent";
import { Findings, Unchecked } from "@/components/Findings";
import { cardClass } from "@/components/Layout";
import { messageOf } from "@/components/States";
import { Notice, tones } from "@/components/Tone";
import { PlaceInLine } from "@/components/Wait";
import type { Schemas } from "@/lib/api";
import { count, sentence, showValue } from "@/lib/words";
import type { Check } from "./check";
import { Cost } from "./Cost";
import { QuotaForecast } from "./QuotaForecast";
import { pathText, type Steps } from "@/lib/tree";

interface OutlookProps {
  check: Check;
  onValue: (value: Schemas["Value"]) => void;
  onFix: (fix: Schemas["Fix"]) => void;
  onUndo?: () => void;
  /** The buttons that deploy. */
  children: ReactNode;
}

function verdictOf({ report, error, checking }: Check) {
  if (error) return { tone: "warn", title: "Not checked", detail: messageOf(error) } as const;
  if (!report)
    return { tone: "neutral", title: checking ? "Checking…" : "Not checked", detail: "Nothing is applied until you deploy." } as const;
  const number = (severity: string) => report.findings.filter((finding) => finding.severity === severity).length;
  if (report.wait) return { tone: "bad", title: "Will not run now", detail: "Only room is lacking, so it can wait in line." } as const;
  if (report.verdict === "fails")
    return { tone: "bad", title: "Will not run", detail: `${count(number("error"), "problem")} to solve first.` } as const;
  if (report.verdict === "unknown")
    return { tone: "warn", title: "May run", detail: "No problem found, but not everything could be checked." } as const;
  const warnings = number("warning") > 0 ? ` Read ${count(number("warning"), "warning")} first.` : "";
  const detail = `If its images pull and its processes stay up.${warnings}`;
  if (lossesOf(report).length > 0) return { tone: "warn", title: "Will run, but loses data", detail } as const;
  if (report.findings.some(({ code }) => code === "queue/waits"))
    return { tone: "accent", title: "Will run after a wait", detail } as const;
  if (report.findings.some(({ code, severity }) => code === "queue/borrows" && severity === "warning"))
    return { tone: "accent", title: "Will run, and may be interrupted", detail } as const;
  return { tone: "good", title: "Will run", detail } as const;
}

/** The check's answer. It stays in view: beside the values, or on a narrow screen as a bar that leads to it. */
export function Outlook({ check, onValue, onFix, onUndo, children }: OutlookProps) {
  const { report, checking } = check;
  const panel = useRef<HTMLElement>(null);
  const { tone, title, detail } = verdictOf(check);
  const { Icon, text, fill } = tones[tone];
  const errors = report?.findings.filter(({ severity }) => severity === "error") ?? [];
  // Under a long list the fix would be out of sight.
  const beforeFix = errors.length > 2 ? 0 : errors.length;
  const icon = checking ? <Spinner /> : <Icon />;
  return (
    <>
      <button
        type="button"
        onClick={() => panel.current?.scrollIntoView()}
        className={clsx(
          "sticky bottom-3 z-10 flex items-center gap-2 rounded-xl border px-4 py-3 font-semibold shadow-float min-[70rem]:hidden",
          fill,
          text,
        )}
      >
        {icon} {title} <span className="ml-auto font-normal text-ink">See the check</span>
      </button>
      <section
        ref={panel}
        tabIndex={-1}
        aria-label="Check"
        aria-busy={checking}
        className={clsx(
          cardClass,
          "flex flex-col overflow-clip outline-none min-[70rem]:sticky min-[70rem]:top-5 min-[70rem]:max-h-[calc(100dvh-9.5rem)]",
        )}
      >
        <div role="status" className={clsx("flex gap-2.5 px-5 py-4 motion-safe:transition-colors", fill)}>
          <span className={clsx("mt-1", text)}>{icon}</span>
          <div className="min-w-0 grow">
            <h2 className={clsx("text-base font-semibold", text)}>{title}</h2>
            <p>{detail}</p>
          </div>
          {check.error && (
            <Button small onClick={() => void check.again()}>
              Try again
            </Button>
          )}
        </div>
        {report && (
          <div tabIndex={0} role="group" aria-label="Report" className="divide-y overflow-y-auto -outline-offset-2 *:px-5 *:py-4">
            {report.findings.length + report.unchecked.length > 0 && (
              <div className="space-y-4">
                <Findings findings={errors.slice(0, beforeFix)} onValue={onValue} />
                {report.fix && (
                  <FixOffer
                    fix={report.fix}
                    busy={checking}
                    onFix={(fix) => {
                      onFix(fix);
                      panel.current?.focus({ preventScroll: true }); // The button is about to go.
                    }}
                  />
                )}
                {report.wait && (
                  <Notice tone="accent" icon={<Clock />} title={report.fix ? "Or wait for room" : "It can wait for room"}>
                    <PlaceInLine wait={report.wait} />
                  </Notice>
                )}
                <Findings findings={errors.slice(beforeFix)} onValue={onValue} />
                <Unchecked things={report.unchecked} />
                <Findings findings={report.findings.filter(({ severity }) => severity !== "error")} onValue={onValue} />
              </div>
            )}
            {report.cost && <Cost cost={report.cost} />}
            <QuotaForecast report={report} />
            <Placements placements={report.verdict === "fails" ? [] : (report.placements ?? [])} />
          </div>
        )}
        <div className="space-y-2 border-t p-4">
          {children}
          {onUndo && (
            <Button look="quiet" className="w-full" onClick={onUndo}>
              <Undo2 /> Undo the fix
            </Button>
          )}
        </div>
      </section>
    </>
  );
}

function FixOffer({ fix, busy, onFix }: { fix: Schemas["Fix"]; busy: boolean; onFix: OutlookProps["onFix"] }) {
  return (
    <div className="space-y-2.5 rounded-lg border border-good/30 bg-good-soft p-3.5">
      <h3 className="flex items-center gap-2 font-semibold text-good">
        <Sparkles /> This change was checked and {fix.verdict === "unknown" ? "leaves no error" : "runs"}
      </h3>
      <pre className="rounded-md bg-surface px-2.5 py-1.5 text-xs/5 wrap-anywhere whitespace-pre-wrap">
        {fix.edits
          ?.map(({ path, value, remove }) => `${pathText(path as Steps)}${remove ? " is removed" : `: ${showValue(value)}`}`)
          .join("\n")}
      </pre>
      <p>{sentence(fix.description)}</p>
      <Button look="primary" busy={busy} onClick={() => onFix(fix)}>
        Apply the fix
      </Button>
    </div>
  );
}

function Placements({ placements }: { placements: Schemas["Placement"][] }) {
  if (placements.length === 0) return null;
  return (
    <div>
      <h3 className="mb-2 font-semibold">Where it would fit</h3>
      <ul className="space-y-1 text-code">
        {placements.slice(0, 8).map(({ object, node, pods }, index) => (
          <li key={index} className="flex justify-between gap-3">
            <span className="min-w-0 text-muted">
              {object.kind} {object.name}
            </span>
            <span className="min-w-0 text-right">
              {count(pods, "pod")} on {node}
            </span>
          </li>
        ))}
        {placements.length > 8 && <li className="text-muted">and {placements.length - 8} more</li>}
      </ul>
    </div>
  );
}
