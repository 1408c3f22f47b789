import { useNavigate } from "react-router";
import { instanceAddress } from "@/lib/address";
import { body, client, type Schemas } from "@/lib/api";
import { useIntent } from "@/lib/intent";
import { useWorkspace } from "@/lib/workspace";
import { requestOf } from "./check";
import type { Drafts } from "./draft";

export type DeployOptions = Pick<Schemas["DeployRequest"], "override" | "accept" | "reviewed">;

/** Sends the draft. `version` is the one on screen, even if a newer one has been published since. */
export function useDeployment(chart: string, version: string, drafts: Drafts, instance?: Schemas["Instance"]) {
  const { name: workspace } = useWorkspace();
  const navigate = useNavigate();
  const intent = useIntent<Schemas["Instance"]>();
  const { draft } = drafts;
  return {
    /** This very draft was sent, and no answer came. So a taken name or a new revision may be its own work. */
    unanswered: intent.isUnanswered(draft),
    async send(options: DeployOptions) {
      const request = { ...requestOf(chart, { ...draft, version }), baseRevision: draft.baseRevision, ...options };
      const accepted = await intent.send(draft, (header) => {
        const params = { path: { workspace, name: draft.name }, header };
        return body(
          instance
            ? client.PUT("/workspaces/{workspace}/instances/{name}", { params, body: request })
            : client.POST("/workspaces/{workspace}/instances", { params, body: request }),
        );
      });
      drafts.forget();
      await navigate(instanceAddress(accepted));
    },
  };
}

export type Deployment = ReturnType<typeof useDeployment>;
