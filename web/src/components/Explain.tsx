import { api } from "@/lib/api";
import { Dialog } from "./Dialog";
import { later } from "./later";
import { Loaded } from "./States";

const Markdown = later(async () => (await import("./Markdown")).Markdown);

/** A finding's code, which opens the manual's page on it. */
export function Explain({ code }: { code: string }) {
  const trigger = (
    <button type="button" aria-label={`Explain ${code}`} className="min-h-6 underline decoration-dotted underline-offset-2 hover:text-ink">
      {code}
    </button>
  );
  return (
    <Dialog wide trigger={trigger} title={code} description="What findings of this kind mean.">
      {() => <Explanation code={code} />}
    </Dialog>
  );
}

function Explanation({ code }: { code: string }) {
  const page = api.useQuery("get", "/codes", { params: { query: { code } } }, { staleTime: Infinity });
  return <Loaded query={page}>{({ summary, detail }) => <Markdown text={`${summary}\n\n${detail}`} />}</Loaded>;
}
