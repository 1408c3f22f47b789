import { useNavigate } from "react-router";
import { instanceAddress } from "@/lib/address";
import { ApiError, body, client, problemOf, type Schemas } from "@/lib/api";
import { mayBeDone, useIntent, type Once } from "@/lib/intent";
import { useWorkspace } from "@/lib/workspace";
import { requestOf } from "./check";
import type { Drafts, Sent } from "./draft";

export type DeployOptions = Omit<Sent["extras"], "version">;

/** A repeat gets the first answer, even if what that installed has gone since. */
async function unlessUninstalled(installed: Schemas["Instance"]) {
  const { workspace, name, createdAt } = installed;
  const read = client.GET("/workspaces/{workspace}/instances/{name}", { params: { path: { workspace, name } } });
  const present = await body(read).catch((error: unknown) => {
    if (problemOf(error)?.status !== 404) throw error;
  });
  if (present?.createdAt === createdAt) return installed;
  const detail = `your earlier try installed ${name}, which has been uninstalled since. Deploy again to install it anew`;
  throw new ApiError({ status: 409, title: "Conflict", detail });
}

/** Sends the draft. `version` is the one on screen, even if a newer one has been published since. */
export function useDeployment(chart: string, version: string, drafts: Drafts, instance?: Schemas["Instance"]) {
  const { name: workspace } = useWorkspace();
  const navigate = useNavigate();
  const intent = useIntent<Schemas["Instance"]>();
  const { draft } = drafts;

  function request(sent: Sent) {
    drafts.sending(sent);
    const params = { path: { workspace, name: draft.name }, header: sent.once };
    const content = { ...requestOf(chart, draft), baseRevision: draft.baseRevision, ...sent.extras };
    return body(
      instance
        ? client.PUT("/workspaces/{workspace}/instances/{name}", { params, body: content })
        : client.POST("/workspaces/{workspace}/instances", { params, body: content }),
    );
  }

  async function send(options: DeployOptions) {
    let { sent } = drafts;
    function attempt(once: Once) {
      if (sent) return instance ? request(sent) : request(sent).then(unlessUninstalled);
      sent = { once, extras: { version, ...options } };
      return request(sent);
    }
    const accepted = await intent.send(draft, attempt).catch((error: unknown) => {
      if (!mayBeDone(error)) drafts.refused();
      throw error;
    });
    drafts.forget();
    await navigate(instanceAddress(accepted));
  }

  return {
    /** This very draft was sent, and no answer came. So a taken name or a new revision may be its own work. */
    unanswered: intent.isUnanswered(draft) || drafts.sent !== undefined,
    send,
  };
}

export type Deployment = ReturnType<typeof useDeployment>;
