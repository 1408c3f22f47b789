import { Trash2 } from "lucide-react";
import { Button } from "@/components/Button";
import { FormDialog, TypeToConfirm } from "@/components/Dialog";
import { client } from "@/lib/api";
import { Ending } from "./Ending";
import { pathOf, type Instance } from "./instance";
import { VolumeChoice } from "./VolumeChoice";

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
      <Ending instance={instance} />
      <VolumeChoice instance={instance} />
      <TypeToConfirm name={instance.name} />
    </FormDialog>
  );
}
