import { useMemo, useState } from "react";
import { Button } from "@/components/Button";
import { Failure } from "@/components/States";
import { useDebounced } from "@/lib/debounce";
import { same, settings, valueAt, type Tree } from "@/lib/tree";
import { count } from "@/lib/words";
import { remove } from "@/lib/yaml/remove";
import { readValues } from "@/lib/yaml/source";

/** Offers to shorten a document, such as a copy of the chart's values.yaml, to what it changes. */
export function Repeats({ text, below, onChange }: { text: string; below: Tree; onChange: (text: string) => void }) {
  const settled = useDebounced(text, 700);
  const [failure, setFailure] = useState<{ text: string; error: unknown }>();
  const { source } = useMemo(() => readValues(settled), [settled]);
  const repeats = useMemo(() => settings(source.values).filter(({ path, value }) => same(value, valueAt(below, path))), [source, below]);
  if (repeats.length === 0 || settled !== text) return null;
  if (failure?.text === text) return <Failure error={failure.error} />;

  function shorten() {
    try {
      onChange(
        remove(
          source,
          repeats.map(({ path }) => path),
        ).text,
      );
    } catch (error) {
      setFailure({ text, error });
    }
  }
  return (
    <Button small look="quiet" onClick={shorten}>
      Remove {count(repeats.length, "value")} equal to the defaults
    </Button>
  );
}
