import { useEffect, useState } from "react";
import { body, client } from "@/lib/api";

export interface LogSource {
  workspace: string;
  name: string;
  pod: string;
  container: string;
  previous: boolean;
}

const tail = 2000;
const maxCharacters = 500_000;

/** The end of a log, cut at a line's start. */
function newest(text: string) {
  return text.length <= maxCharacters ? text : text.slice(-maxCharacters).replace(/^.*\n/, "");
}

/** Follows a log for as long as the component lives. Give the component a key that changes with the source. */
export function useFollowed({ workspace, name, pod, container, previous }: LogSource) {
  const [log, setLog] = useState<{ text: string; state: "opening" | "open" | "ended"; error?: unknown }>({ text: "", state: "opening" });
  useEffect(() => {
    const leave = new AbortController();
    const { signal } = leave;
    async function follow() {
      const params = { path: { workspace, name }, query: { pod, container, previous, follow: !previous, tail } };
      const stream = await body(client.GET("/workspaces/{workspace}/instances/{name}/logs", { params, parseAs: "stream", signal }));
      setLog({ text: "", state: "open" });
      const append = new WritableStream<string>({
        write: (chunk) => setLog(({ text }) => ({ text: newest(text + chunk), state: "open" })),
      });
      await stream?.pipeThrough(new TextDecoderStream()).pipeTo(append);
    }
    function end(error?: unknown) {
      if (!signal.aborted) setLog(({ text }) => ({ text, state: "ended", error }));
    }
    follow().then(end, end);
    return () => leave.abort();
  }, [workspace, name, pod, container, previous]);
  return log;
}
