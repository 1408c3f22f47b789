import { Download, RotateCw, ScrollText } from "lucide-react";
import { useDeferredValue, useLayoutEffect, useRef, useState } from "react";
import { Button } from "@/components/Button";
import { Checkbox, options, Select } from "@/components/Inputs";
import { Card } from "@/components/Layout";
import { Empty, Loaded, Loading, messageOf } from "@/components/States";
import { Badge } from "@/components/Tone";
import { useParam } from "@/lib/address";
import type { Schemas } from "@/lib/api";
import { download } from "@/lib/files";
import { useFollowed, type LogSource } from "./follow";
import { useDiagnostics, type Instance } from "./instance";

const noPods = (
  <Card>
    <Empty icon={ScrollText} title="No pods, so no logs" />
  </Card>
);

export function Logs({ instance }: { instance: Instance }) {
  const query = useDiagnostics(instance);
  if (instance.revision === 0) return noPods;
  return <Loaded query={query}>{({ pods }) => (pods[0] ? <PodLogs instance={instance} pods={pods} first={pods[0]} /> : noPods)}</Loaded>;
}

function PodLogs({ instance, pods, first }: { instance: Instance; pods: Schemas["PodState"][]; first: Schemas["PodState"] }) {
  const [[podName, setPod], [containerName, setContainer], [earlier, setEarlier]] = [
    useParam("pod"),
    useParam("container"),
    useParam("previous"),
  ];
  const [attempt, setAttempt] = useState(0);
  const pod = pods.find(({ name }) => name === podName) ?? first;
  const containers = pod.containers.map(({ name }) => name);
  const container = containers.includes(containerName) ? containerName : "";
  const source = {
    workspace: instance.workspace,
    name: instance.name,
    pod: pod.name,
    container,
    previous: Boolean(earlier) && pod.restarts > 0,
  };
  const choices = (
    <div className="flex min-w-0 grow flex-wrap items-center gap-3">
      <Select aria-label="Pod" value={pod.name} onChange={({ target }) => setPod(target.value)}>
        {options(pods.map(({ name }) => name))}
      </Select>
      {containers.length > 1 && (
        <Select aria-label="Container" value={container} onChange={({ target }) => setContainer(target.value)}>
          <option value="">Main container</option>
          {options(containers)}
        </Select>
      )}
      {pod.restarts > 0 && (
        <Checkbox
          label="Before the last restart"
          checked={source.previous}
          onChange={({ target }) => setEarlier(target.checked ? "true" : "")}
        />
      )}
    </div>
  );
  return (
    <Card flush actions={choices}>
      <Log key={JSON.stringify([source, attempt, pod.status, pod.restarts])} source={source} onRetry={() => setAttempt(attempt + 1)} />
    </Card>
  );
}

// eslint-disable-next-line no-control-regex -- A terminal's colour codes begin with an escape.
const colourCodes = /\x1b\[[\d;]*[A-Za-z]/g;

function Log({ source, onRetry }: { source: LogSource; onRetry: () => void }) {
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
        {state === "ended" && (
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
