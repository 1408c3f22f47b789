import clsx from "clsx";
import { ChevronLeft } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "react-router";

interface PageProps {
  title: string;
  badge?: ReactNode;
  lead?: ReactNode;
  back?: { to: string; label: string };
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, badge, lead, back, actions, children }: PageProps) {
  return (
    <>
      <title>{`${title} · Berth`}</title>
      <header className="mb-6">
        {back && (
          <Link to={back.to} className="mb-2 -ml-1 inline-flex items-center gap-0.5 rounded-sm text-muted hover:text-ink">
            <ChevronLeft /> {back.label}
          </Link>
        )}
        <div className="flex flex-wrap items-start justify-between gap-x-6 gap-y-3">
          <div className="min-w-0 flex-[1_1_18rem]">
            <div className="flex min-h-9 flex-wrap items-center gap-x-3 gap-y-1">
              <h1 className="min-w-0 text-2xl font-semibold tracking-tight">{title}</h1>
              {badge}
            </div>
            {lead && <p className="mt-0.5 max-w-3xl text-muted">{lead}</p>}
          </div>
          {actions && <div className="flex flex-wrap gap-2 max-sm:w-full max-sm:*:grow">{actions}</div>}
        </div>
      </header>
      <div className="space-y-5">{children}</div>
    </>
  );
}

export const cardClass = "min-w-0 rounded-xl border bg-surface shadow-card";

interface CardProps {
  title?: string;
  lead?: ReactNode;
  actions?: ReactNode;
  /** The content reaches the card's edges, as a table does. */
  flush?: boolean;
  className?: string;
  children: ReactNode;
}

export function Card({ title, lead, actions, flush, className, children }: CardProps) {
  const headed = Boolean(title ?? actions);
  return (
    <section aria-label={title} className={clsx(cardClass, flush && "overflow-clip", className)}>
      {headed && (
        <div className={clsx("flex flex-wrap items-center justify-between gap-x-4 gap-y-2 px-4 sm:px-5", flush ? "border-b py-3" : "pt-4")}>
          {title && (
            <div className="min-w-0">
              <h2 className="text-[0.9375rem] font-semibold">{title}</h2>
              {lead && <p className="mt-0.5 text-muted">{lead}</p>}
            </div>
          )}
          {actions && (
            <div className={clsx("flex min-w-0 flex-wrap items-center gap-2 max-sm:has-[input]:grow", !title && "grow")}>{actions}</div>
          )}
        </div>
      )}
      {flush ? children : <div className={clsx("p-4 sm:px-5 sm:pb-5", !headed && "sm:pt-5")}>{children}</div>}
    </section>
  );
}

/** Labelled facts. Those without a value are left out. */
export function Facts({ of }: { of: Record<string, ReactNode> }) {
  return (
    <dl className="space-y-2.5">
      {Object.entries(of)
        .filter(([, value]) => Boolean(value))
        .map(([label, value]) => (
          <div key={label} className="flex justify-between gap-4">
            <dt className="shrink-0 text-muted">{label}</dt>
            <dd className="min-w-0 text-right">{value}</dd>
          </div>
        ))}
    </dl>
  );
}

const tabClass = "flex items-center gap-1.5 border-b-2 px-3 py-2.5 font-medium whitespace-nowrap -outline-offset-2";

export interface Tab {
  to: string;
  label: ReactNode;
  current: boolean;
}

/** Tabs are links, so that each has its own address. */
export function Tabs({ label, tabs, replace, className }: { label: string; tabs: Tab[]; replace?: boolean; className?: string }) {
  return (
    <nav aria-label={label} className={clsx("flex overflow-x-auto shadow-[inset_0_-1px_var(--color-line)]", className)}>
      {tabs.map((tab) => (
        <Link
          key={tab.to}
          to={tab.to}
          replace={replace}
          aria-current={tab.current ? "page" : undefined}
          className={clsx(tabClass, tab.current ? "border-accent" : "border-transparent text-muted hover:text-ink")}
        >
          {tab.label}
        </Link>
      ))}
    </nav>
  );
}
