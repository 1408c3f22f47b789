import { problemOf } from "@/lib/api";
import { count } from "@/lib/words";
import { Removal, type RemovalProps } from "./Dialog";
import { Checkbox } from "./Inputs";
import { Failure } from "./States";
import { Notice } from "./Tone";

type Props = Omit<RemovalProps, "remove" | "failure"> & { remove: (query: { allowInUse?: boolean }, etag: string) => Promise<unknown> };

/** A table's Removal, for a registry or a preset. If the server says that instances use it, it names them and asks for consent. */
export function InUseRemoval({ remove, ...removal }: Props) {
  return (
    <Removal
      {...removal}
      remove={(field) => remove({ allowInUse: field("consent") ? true : undefined }, field("etag"))}
      failure={(error) => <InUse error={error} />}
    />
  );
}

function InUse({ error }: { error: unknown }) {
  const instances = problemOf(error)?.instances;
  if (!instances) return <Failure error={error} />;
  return (
    <>
      <Notice tone="warn" title={`In use by ${count(instances.length, "instance")}`}>
        <p tabIndex={0} className="max-h-40 overflow-y-auto">
          {instances.join(", ")}
        </p>
      </Notice>
      <Checkbox name="consent" label="Go on although it is in use" required />
    </>
  );
}
