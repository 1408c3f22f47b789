import { Activity } from "lucide-react";
import { Card } from "@/components/Layout";
import { Empty, Loaded } from "@/components/States";
import { Table } from "@/components/Table";
import { Time } from "@/components/Time";
import { Badge } from "@/components/Tone";
import { isOnCluster, nameOf, useDiagnostics, type Instance } from "./instance";

const none = (
  <Empty icon={Activity} title="No recent events">
    Kubernetes usually keeps them for an hour.
  </Empty>
);

export function Events({ instance }: { instance: Instance }) {
  const query = useDiagnostics(instance);
  if (!isOnCluster(instance)) return <Card>{none}</Card>;
  return (
    <Card flush>
      <Loaded query={query}>
        {({ events }) => (
          <Table
            label="Events"
            rows={events}
            rowKey={(_, index) => index}
            empty={none}
            columns={[
              {
                title: "Event",
                cell: ({ type, reason, count }) => (
                  <Badge tone={type === "Warning" ? "warn" : "neutral"}>{count > 1 ? `${reason} ×${count}` : reason}</Badge>
                ),
              },
              { title: "Message", cell: ({ message }) => <span className="wrap-anywhere">{message}</span> },
              { title: "Object", muted: true, cell: ({ object }) => nameOf(object) },
              { title: "When", muted: true, cell: ({ time }) => <Time at={time} /> },
            ]}
          />
        )}
      </Loaded>
    </Card>
  );
}
