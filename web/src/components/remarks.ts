import { StateEffect, StateField, type Text } from "@codemirror/state";
import { Decoration, EditorView, WidgetType } from "@codemirror/view";
import { tones, type Tone } from "./Tone";

/** A message shown in the editor, under the line that it is about. */
export interface Remark {
  line: number;
  tone: Tone;
  text: string;
}

class RemarkWidget extends WidgetType {
  constructor(private readonly remark: Remark) {
    super();
  }

  override eq({ remark }: RemarkWidget) {
    return remark.text === this.remark.text && remark.tone === this.remark.tone;
  }

  toDOM() {
    const { text, fill } = tones[this.remark.tone];
    const element = document.createElement("div");
    element.className = `border-l-2 border-current px-2.5 pb-1.5 font-sans leading-5 whitespace-normal ${text} ${fill}`;
    element.role = "note";
    element.textContent = this.remark.text;
    return element;
  }
}

function decorate(doc: Text, remark: Remark) {
  const line = doc.line(Math.min(Math.max(remark.line, 1), doc.lines));
  return [
    Decoration.line({ class: tones[remark.tone].fill }).range(line.from),
    Decoration.widget({ widget: new RemarkWidget(remark), block: true, side: 1 }).range(line.to),
  ];
}

export const setRemarks = StateEffect.define<Remark[]>();

/** Remarks move with their lines until the next ones are set. */
export const remarks = StateField.define({
  create: () => Decoration.none,
  update(shown, { effects, changes, newDoc }) {
    const next = effects.find((effect) => effect.is(setRemarks));
    return next
      ? Decoration.set(
          next.value.flatMap((remark) => decorate(newDoc, remark)),
          true,
        )
      : shown.map(changes);
  },
  provide: (field) => EditorView.decorations.from(field),
});
