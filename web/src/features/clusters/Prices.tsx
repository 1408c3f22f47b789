import { Button } from "@/components/Button";
import { Dialog, DialogButtons } from "@/components/Dialog";
import { Form, plainFailure, TextField, type Fields } from "@/components/Form";
import { Stale } from "@/components/Stale";
import { Loaded } from "@/components/States";
import { Notice } from "@/components/Tone";
import { api, client } from "@/lib/api";
import { ifUnchanged, isStale, useReload } from "@/lib/version";
import { sentence } from "@/lib/words";

const route = "/clusters/{cluster}/prices";

export function Prices({ cluster }: { cluster: string }) {
  return (
    <Dialog
      wide
      trigger={
        <Button small look="quiet" aria-label={`Prices of ${cluster}`}>
          Prices
        </Button>
      }
      title={`Prices on ${cluster}`}
      description="For one hour. What is left empty has no price. Hours that already have a price keep it."
    >
      {(close) => <PriceForm {...{ cluster, close }} />}
    </Dialog>
  );
}

const price = { type: "number", min: 0, step: "any" };

function PriceForm({ cluster, close }: { cluster: string; close: () => void }) {
  const query = api.useQuery("get", route, { params: { path: { cluster } } }, { gcTime: 0, refetchOnWindowFocus: false });
  const [round, reload] = useReload();
  return (
    <Loaded query={query}>
      {({ currency, cpuHour, memoryGiBHour, acceleratorHour = {}, types, warnings = [], etag }) => {
        const cards = [...new Set([...types, ...Object.keys(acceleratorHour)])];
        function save(field: Fields) {
          const amount = (name: string) => (field(name) === "" ? undefined : Number(field(name)));
          const priced = cards.filter((type) => field(`acceleratorHour.${type}`) !== "");
          return client.PUT(route, {
            params: { path: { cluster }, header: ifUnchanged(field("etag")) },
            body: {
              currency: field("currency").trim(),
              cpuHour: amount("cpuHour"),
              memoryGiBHour: amount("memoryGiBHour"),
              acceleratorHour: Object.fromEntries(priced.map((type) => [type, Number(field(`acceleratorHour.${type}`))])),
            },
          });
        }
        return (
          <Form
            key={round}
            etag={etag}
            onSubmit={save}
            onDone={close}
            failure={(error) => (isStale(error) ? <Stale adding={false} onLoad={reload} /> : plainFailure(error))}
            footer={(busy) => <DialogButtons action="Save" busy={busy} />}
          >
            {warnings.map(({ message }) => (
              <Notice key={message} tone="warn">
                {sentence(message)}
              </Notice>
            ))}
            <div className="grid gap-4 sm:grid-cols-3">
              <TextField name="currency" label="Currency" placeholder="EUR" defaultValue={currency} />
              <TextField name="cpuHour" label="One CPU" {...price} defaultValue={cpuHour} />
              <TextField name="memoryGiBHour" label="One GiB of memory" {...price} defaultValue={memoryGiBHour} />
              {cards.map((type) => (
                <TextField
                  key={type}
                  name={`acceleratorHour.${type}`}
                  label={`One ${type}`}
                  {...price}
                  defaultValue={acceleratorHour[type]}
                />
              ))}
            </div>
          </Form>
        );
      }}
    </Loaded>
  );
}
