import { Button } from "@/components/Button";
import { TextArea } from "@/components/Inputs";
import { Notice } from "@/components/Tone";
import { sentence } from "@/lib/words";
import type { Draft } from "./draft";
import { withoutText } from "./form";

interface UnappliedProps {
  texts: Draft["unapplied"];
  onShow: (path: string) => void;
  onChange: (change: Partial<Draft>) => void;
}

/** Why nothing can be deployed, wherever the field with the text is, and even if this version of the chart has no such field. */
export function Unapplied({ texts = {}, onShow, onChange }: UnappliedProps) {
  return Object.entries(texts).map(([id, kept]) => (
    <Notice
      key={id}
      tone="warn"
      title={`What you typed under ${kept?.title ?? id} is not applied`}
      actions={
        <>
          <Button small onClick={() => onShow(id)}>
            Show it
          </Button>
          <Button small onClick={() => onChange({ unapplied: withoutText(texts, id) })}>
            Drop the text
          </Button>
        </>
      }
    >
      {sentence(kept?.why ?? "")}.
      {kept?.text && <TextArea readOnly aria-label="The text that is not applied" rows={2} value={kept.text} className="mt-2" />}
    </Notice>
  ));
}
