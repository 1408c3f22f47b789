import type { UseQueryResult } from "@tanstack/react-query";
import { CloudOff, type LucideIcon } from "lucide-react";
import type { ReactNode } from "react";
import { problemOf } from "@/lib/api";
import { sentence } from "@/lib/words";
import { Button } from "./Button";
import { Time } from "./Time";
import { Notice } from "./Tone";

export const messageOf = (error: unknown) => sentence(error instanceof Error ? error.message : String(error));

export function Loading() {
  return (
    <div role="status" aria-label="Loading" className="space-y-3 p-5 motion-safe:animate-pulse">
      <div className="h-4 w-1/3 rounded bg-line" />
      <div className="h-4 w-2/3 rounded bg-line" />
      <div className="h-4 w-1/2 rounded bg-line" />
    </div>
  );
}

interface EmptyProps {
  icon: LucideIcon;
  title: string;
  /** It fills the page, and its title is the page's. */
  page?: boolean;
  action?: ReactNode;
  children?: ReactNode;
}

export function Empty({ icon: Icon, title, page, action, children }: EmptyProps) {
  return (
    <div className={`mx-auto flex max-w-md flex-col items-center px-5 text-center ${page ? "py-28" : "py-12"}`}>
      {page && <title>{`${title} · Berth`}</title>}
      <span className="mb-3 grid size-11 place-items-center rounded-xl bg-sunken text-muted">
        <Icon className="size-5" />
      </span>
      {page ? <h1 className="text-xl font-semibold tracking-tight">{title}</h1> : <p className="font-semibold">{title}</p>}
      {children && <p className="mt-1 max-w-full text-muted">{children}</p>}
      {action && <div className="mt-5">{action}</div>}
    </div>
  );
}

interface LoadedProps<T> {
  query: UseQueryResult<T, unknown>;
  page?: boolean;
  children: (data: T) => ReactNode;
}

/** Shows a query's data, or that it is loading, or why it failed. Data that can no longer be refreshed stays, marked as old. */
export function Loaded<T>({ query, page, children }: LoadedProps<T>) {
  const status = problemOf(query.error)?.status;
  const refused = status === 403 || status === 404;
  if (query.isError && (query.data === undefined || refused)) {
    const retry = !refused && <Button onClick={() => void query.refetch()}>Try again</Button>;
    return (
      <div role="alert">
        <Empty icon={CloudOff} page={page} title={status === 404 ? "Not found" : "This could not be loaded"} action={retry}>
          {messageOf(query.error)}
        </Empty>
      </div>
    );
  }
  if (query.data === undefined) return <Loading />;
  return (
    <>
      {query.isError && (
        <div className={page ? "mb-5" : "p-3"}>
          <Notice tone="warn" title="Out of date">
            {messageOf(query.error)}. This was last read <Time at={query.dataUpdatedAt} />.
          </Notice>
        </div>
      )}
      {children(query.data)}
    </>
  );
}

export const Failure = ({ error }: { error: unknown }) => (error ? <Notice tone="bad">{messageOf(error)}</Notice> : null);
