import type { Schemas } from "@/lib/api";
import { Notice } from "./Tone";

/** Says, before it is confirmed, that an upgrade or a rollback starts a stopped instance. */
export function StartsStopped({ report }: { report?: Schemas["Report"] }) {
  const finding = report?.findings.find(({ code }) => code === "upgrade/starts-stopped");
  return finding && <Notice tone="warn">{finding.message}. Its pods take their CPUs and GPUs again.</Notice>;
}
