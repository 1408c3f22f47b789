import { Trash2 } from "lucide-react";
import { useState } from "react";
import { Button } from "@/components/Button";
import { FormDialog, TypeToConfirm } from "@/components/Dialog";
import { Checkbox } from "@/components/Inputs";
import { Loaded } from "@/components/States";
import { Notice } from "@/components/Tone";
import { client } from "@/lib/api";
import { listVolumes, useVolumes } from "@/lib/volumes";
import { pathOf, type Instance } from "./instance";

export function Uninstall({ instance }: { instance: Instance }) {
  return (
    <FormDialog
      danger
      trigger={
        <Button look="quiet">
          <Trash2 /> Uninstall
        </Button>
      }
      title={`Uninstall ${instance.name}?`}
      description="Its pods, addresses, values and history are removed for good."
      action="Uninstall"
      onSubmit={(field, header) =>
        client.DELETE("/workspaces/{workspace}/instances/{name}", {
          params: { path: pathOf(instance), header, query: { deleteVolumes: field("deleteVolumes") !== "" } },
        })
      }
    >
      <VolumeChoice instance={instance} />
      <TypeToConfirm name={instance.name} />
    </FormDialog>
  );
}

function VolumeChoice({ instance: { workspace, cluster, name } }: { instance: Instance }) {
  const [deleting, setDeleting] = useState(false);
  return (
    <Loaded query={useVolumes({ workspace, cluster }, name)}>
      {(volumes) =>
        volumes.length > 0 && (
          <>
            <Notice
              tone={deleting ? "warn" : "neutral"}
              title={deleting ? "The data in these volumes is lost for good" : "Its volumes are kept"}
            >
              {listVolumes(volumes)}.{!deleting && ` They count against the quota, and an instance named ${name} finds them again.`}
            </Notice>
            <Checkbox name="deleteVolumes" label="Delete its volumes too" onChange={({ target }) => setDeleting(target.checked)} />
          </>
        )
      }
    </Loaded>
  );
}
