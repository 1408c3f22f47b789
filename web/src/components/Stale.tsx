import { Button } from "./Button";
import { Notice } from "./Tone";

/** Answers a 412. `adding` is true if the request was to create something. */
export function Stale({ adding, onLoad }: { adding: boolean; onLoad: () => void }) {
  return (
    <Notice
      tone="bad"
      title={adding ? "This exists already" : "Someone else has changed this"}
      actions={
        <Button small onClick={onLoad}>
          Load the current one
        </Button>
      }
    >
      Nothing was saved. What you typed stays here until you load the current one, which you can then change.
    </Notice>
  );
}
