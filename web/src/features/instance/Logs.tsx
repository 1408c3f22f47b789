import { ScrollText } from "lucide-react";
import { startTransition, useOptimistic, useState } from "react";
import { useSearchParams } from "react-router";
import { Button } from "@/components/Button";
import { Checkbox, Select } from "@/components/Inputs";
import { Card } from "@/components/Layout";
import { Empty, Loaded } from "@/components/States";
import { Notice } from "@/components/Tone";
import { isOnCluster, pathOf, useDiagnostics, type Instance, type Live } from "./instance";
import { choiceIn, logOf, logQuery, mostTelling, podToShow, type LogChoice, type Pod } from "./logChoice";
import { LogPane } from "./LogPane";
import { NoPods, podStatus } from "./Pods";

export function Logs({ instance }: { instance: Instance }) {
  const query = useDiagnostics(instance);
  if (!isOnCluster(instance)) return <NoLogs instance={instance} />;
  return <Loaded query={query}>{(diagnostics) => <PodLogs {...{ instance, diagnostics }} />}</Loaded>;
}

const NoLogs = (props: Parameters<typeof NoPods>[0]) => (
  <Card>
    <NoPods {...props} />
  </Card>
);

/** What the user chose lives in the address. That follows a moment later, which the controls must not wait for. */
function useChoice() {
  const [params, setParams] = useSearchParams();
  const [shown, show] = useOptimistic(params);
  const choose = (choice: LogChoice) =>
    startTransition(() => {
      show(logQuery(choice));
      setParams(logQuery(choice), { replace: true });
    });
  return [shown, choose] as const;
}

/** The pod that the address names, as it was last seen if it has gone. If the address names none that was seen, the most telling one. */
function useShownPod(pods: Pod[], chosen: string | null) {
  const [last, setLast] = useState<Pod>();
  const pod = [...pods, last].find((pod) => pod?.name === chosen) ?? podToShow(pods, last?.name) ?? last;
  if (pod !== last) setLast(pod);
  return pod;
}

function PodLogs({ instance, diagnostics }: Live) {
  const { pods } = diagnostics;
  const [[params, choose], [attempt, setAttempt]] = [useChoice(), useState(0)];
  const asked = params.get("pod");
  const pod = useShownPod(pods, asked);
  if (!pod) return <NoLogs {...{ instance, diagnostics }} />;

  const choice = choiceIn(pod, asked && asked !== pod.name ? new URLSearchParams() : params);
  const container = pod.containers.find(({ name }) => name === choice.container);
  const [gone, worst] = [!pods.includes(pod), mostTelling(pods)];
  const failing = worst?.failing && (gone || !pod.failing) && worst;
  // A new run has a new log, and so has a new pod of the same name. The run that ended stays as it is being read.
  const key = JSON.stringify([choice, attempt, pod.createdAt, choice.previous || container?.restarts]);
  return (
    <>
      {asked && asked !== pod.name && (
        <Notice tone="neutral">The pod that this link was for is gone. This is the log of {pod.name}.</Notice>
      )}
      {failing && (
        <Notice
          tone="warn"
          actions={
            <Button small onClick={() => choose(logOf(failing))}>
              Show its log
            </Button>
          }
        >
          Pod {failing.name} is failing.
        </Notice>
      )}
      <Card flush actions={<Choices {...{ pods, pod, choice }} onChoose={choose} />}>
        {container?.hasLog ? (
          <LogPane key={key} source={{ ...pathOf(instance), ...choice }} onRetry={gone ? undefined : () => setAttempt(attempt + 1)} />
        ) : (
          <Empty icon={ScrollText} title={`Container ${choice.container} has not started`}>
            {gone ? "Its pod is gone." : `The pod’s status is ${podStatus(pod)}. The log shows here as soon as there is one.`}
          </Empty>
        )}
      </Card>
    </>
  );
}

function Choices({ pods, pod, choice, onChoose }: { pods: Pod[]; pod: Pod; choice: LogChoice; onChoose: (choice: LogChoice) => void }) {
  const gone = !pods.includes(pod);
  return (
    <div className="flex min-w-0 grow flex-wrap items-center gap-3">
      <Select
        aria-label="Pod"
        value={pod.name}
        onChange={({ target }) => onChoose(logOf(pods.find(({ name }) => name === target.value) ?? pod))}
      >
        {gone && <option value={pod.name}>{pod.name} (gone)</option>}
        {pods.map((one) => (
          <option key={one.name} value={one.name}>
            {one.ready ? one.name : `${one.name} (${podStatus(one)})`}
          </option>
        ))}
      </Select>
      {pod.containers.length > 1 && (
        <Select
          aria-label="Container"
          disabled={gone}
          value={choice.container}
          onChange={({ target }) => onChoose({ ...choice, container: target.value, previous: false })}
        >
          {pod.containers.map(({ name, init }) => (
            <option key={name} value={name}>
              {init ? `${name} (init)` : name}
            </option>
          ))}
        </Select>
      )}
      {pod.containers.some(({ name, restarts }) => name === choice.container && restarts > 0) && (
        <Checkbox
          label="Before the last restart"
          disabled={gone}
          checked={choice.previous}
          onChange={({ target }) => onChoose({ ...choice, previous: target.checked })}
        />
      )}
    </div>
  );
}
