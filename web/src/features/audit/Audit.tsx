import { keepPreviousData } from "@tanstack/react-query";
import { SearchX } from "lucide-react";
import { Card, Page } from "@/components/Layout";
import { Empty } from "@/components/States";
import { PagedTable } from "@/components/Table";
import { Time } from "@/components/Time";
import { Badge } from "@/components/Tone";
import { usePage, useParam } from "@/lib/address";
import { api, type Schemas } from "@/lib/api";
import { Filters, outcomes, useFilter } from "./Filters";
import { changeInWords, detailsInWords } from "./words";

type Event = Schemas["Event"];

export function Audit() {
  const query = { ...useFilter(), ...usePage() };
  const events = api.useQuery("get", "/audit", { params: { query } }, { placeholderData: keepPreviousData });
  return (
    <Page title="Audit log" lead="Every change, and every request that was denied.">
      <Filters />
      <Card flush>
        <PagedTable
          label="Audit log"
          query={events}
          rowKey={({ id }) => id}
          empty={
            <Empty icon={SearchX} title="No event matches">
              Users and workspaces are matched by their whole names.
            </Empty>
          }
          columns={[
            { title: "Action", cell: ({ action }) => <Only name="action" value={action} /> },
            { title: "User", cell: (event) => <Actor event={event} /> },
            { title: "What", cell: (event) => <What event={event} /> },
            { title: "Outcome", cell: ({ outcome }) => <Badge tone={outcomes[outcome]}>{outcome}</Badge> },
            { title: "When", muted: true, cell: ({ time }) => <Time absolute at={time} /> },
          ]}
        />
      </Card>
    </Page>
  );
}

/** A name that narrows the log to itself, since the filters want whole names. */
function Only({ name, value }: { name: string; value: string }) {
  const [, set] = useParam(name);
  return (
    <button type="button" title={`Show only ${value}`} className="min-h-6 text-left hover:underline" onClick={() => set(value)}>
      {value}
    </button>
  );
}

function Actor({ event: { actor, address, details } }: { event: Event }) {
  const claimed = details?.username;
  return (
    <div title={address} className="md:max-w-52">
      {actor ? <Only name="actor" value={actor} /> : address ? "A visitor" : "Berth"}
      {!actor && claimed && (
        <>
          , as <Only name="actor" value={claimed} />
        </>
      )}
    </div>
  );
}

const shownAtOnce = 6;

function What({ event }: { event: Event }) {
  const changes = (event.changes ?? []).map((change, index) => <li key={index}>{changeInWords(change)}</li>);
  const folded = changes.length > shownAtOnce + 1 ? changes.splice(shownAtOnce) : [];
  return (
    <>
      <code className="text-xs">{event.target}</code>
      <p className="text-xs text-muted">{detailsInWords(event).join(" · ")}</p>
      {changes.length > 0 && <ul className="text-code">{changes}</ul>}
      {folded.length > 0 && (
        <details className="text-code">
          <summary className="min-h-6 text-muted">{folded.length} more changes</summary>
          <ul>{folded}</ul>
        </details>
      )}
    </>
  );
}
