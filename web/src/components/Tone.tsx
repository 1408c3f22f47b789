import clsx from "clsx";
import { CircleCheck, CircleX, Info, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";

export const tones = {
  good: { text: "text-good", fill: "bg-good-soft", Icon: CircleCheck },
  warn: { text: "text-warn", fill: "bg-warn-soft", Icon: TriangleAlert },
  bad: { text: "text-bad", fill: "bg-bad-soft", Icon: CircleX },
  accent: { text: "text-accent", fill: "bg-accent-soft", Icon: Info },
  neutral: { text: "text-muted", fill: "bg-sunken", Icon: Info },
};

export type Tone = keyof typeof tones;

export function Badge({ tone = "neutral", dot, pulse, children }: { tone?: Tone; dot?: boolean; pulse?: boolean; children: ReactNode }) {
  const { text, fill } = tones[tone];
  return (
    <span className={clsx("inline-flex items-center gap-1.5 rounded-full px-2 py-0.5 text-xs font-medium whitespace-nowrap", text, fill)}>
      {dot && <span className={clsx("size-1.5 rounded-full bg-current", pulse && "motion-safe:animate-pulse")} />}
      {children}
    </span>
  );
}

interface NoticeProps {
  tone: Tone;
  title?: ReactNode;
  icon?: ReactNode;
  actions?: ReactNode;
  children?: ReactNode;
}

export function Notice({ tone, title, icon, actions, children }: NoticeProps) {
  const { text, fill, Icon } = tones[tone];
  return (
    <div
      role={tone === "bad" ? "alert" : "status"}
      className={clsx("flex flex-wrap items-center gap-x-4 gap-y-2 rounded-lg px-3.5 py-3", fill)}
    >
      <div className="flex min-w-0 flex-[1_1_14rem] gap-2.5">
        <span className={clsx("mt-0.5", text)}>{icon ?? <Icon />}</span>
        <div className="min-w-0 space-y-0.5">
          {title && <p className="font-semibold">{title}</p>}
          {children && <div>{children}</div>}
        </div>
      </div>
      {actions && <div className="flex flex-wrap gap-2">{actions}</div>}
    </div>
  );
}
