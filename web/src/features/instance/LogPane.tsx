import { Download, RotateCw } from "lucide-react";
import { useDeferredValue, useLayoutEffect, useRef } from "react";
import { Button } from "@/components/Button";
import { Loading, messageOf } from "@/components/States";
import { Badge } from "@/components/Tone";
import { download } from "@/lib/files";
import { useFollowed, type LogSource } from "./follow";

// eslint-disable-next-line no-control-regex -- A terminal's colour codes begin with an escape.
const colourCodes = /\x1b\[[\d;]*[A-Za-z]/g;

export function LogPane({ source, onRetry }: { source: LogSource; onRetry?: () => void }) {
  const { state, error, ...log } = useFollowed(source);
  const text = useDeferredValue(log.text);
  const pane = useRef<HTMLPreElement>(null);
  // New lines scroll the pane only while the reader is at its end.
  const atEnd = useRef(true);
  useLayoutEffect(() => {
    if (atEnd.current) pane.current?.scrollTo(0, pane.current.scrollHeight);
  }, [text]);

  if (state === "opening") return <Loading />;
  return (
    <>
      <pre
        ref={pane}
        role="log"
        aria-label="Log"
        aria-live="off"
        tabIndex={0}
        className="h-[max(18rem,100dvh-25rem)] overflow-y-auto bg-page px-4 py-3 text-xs/5 wrap-anywhere whitespace-pre-wrap -outline-offset-2 sm:px-5"
        onScroll={({ currentTarget: pre }) => (atEnd.current = pre.scrollHeight - pre.scrollTop - pre.clientHeight < 24)}
      >
        {text.replace(colourCodes, "") || <span className="text-muted">Nothing has been written.</span>}
      </pre>
      <div role="status" className="flex flex-wrap items-center gap-2 border-t px-4 py-2 sm:px-5">
        <Badge dot pulse={state === "open"} tone={state === "open" ? "good" : "neutral"}>
          {state === "open" ? "Following" : "Ended"}
        </Badge>
        <span className="min-w-0 grow text-bad">{error ? messageOf(error) : ""}</span>
        {state === "ended" && onRetry && (
          <Button small look="quiet" onClick={onRetry}>
            <RotateCw /> Read again
          </Button>
        )}
        <Button small look="quiet" onClick={() => download(`${source.pod}.log`, text)}>
          <Download /> Download
        </Button>
      </div>
    </>
  );
}
