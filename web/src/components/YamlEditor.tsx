import { autocompletion, type Completion, type CompletionContext } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { yaml } from "@codemirror/lang-yaml";
import { bracketMatching, HighlightStyle, indentOnInput, indentService, syntaxHighlighting } from "@codemirror/language";
import { searchKeymap } from "@codemirror/search";
import { EditorState } from "@codemirror/state";
import { EditorView, keymap, lineNumbers, placeholder } from "@codemirror/view";
import { tags } from "@lezer/highlight";
import { getNonce } from "get-nonce";
import { useEffect, useEffectEvent, useRef } from "react";
import { escapeFirst } from "./escape";
import { remarks, setRemarks, type Remark } from "./remarks";

const color = (token: string) => `var(--color-${token})`;

const theme = EditorView.theme({
  "&": { height: "100%", fontSize: "var(--text-code)" },
  "&.cm-focused": { outline: "none" },
  // An outline would lie under the marked lines.
  "&.cm-focused::after": { content: '""', position: "absolute", inset: 0, border: `1px solid ${color("accent")}`, pointerEvents: "none" },
  ".cm-scroller": { fontFamily: "var(--font-mono)", fontVariantLigatures: "none", lineHeight: "1.7" },
  ".cm-content": { padding: "12px 0", caretColor: color("ink") },
  ".cm-line": { padding: "0 12px" },
  ".cm-gutters": { background: "none", border: "none", color: color("muted"), paddingLeft: "12px" },
  ".cm-placeholder": { color: color("muted") },
  ".cm-panels": { background: color("sunken"), color: color("ink"), borderColor: color("line"), zIndex: "1" },
  ".cm-textfield, .cm-button": {
    background: color("surface"),
    border: `1px solid ${color("edge")}`,
    borderRadius: "4px",
    fontSize: "100%",
  },
  ".cm-tooltip": { background: color("surface"), border: `1px solid ${color("edge")}`, borderRadius: "6px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul": { fontFamily: "var(--font-mono)", padding: "4px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li": { padding: "4px 8px", borderRadius: "4px" },
  ".cm-tooltip.cm-tooltip-autocomplete > ul > li[aria-selected]": { background: color("accent-soft"), color: color("accent") },
  ".cm-completionDetail": { color: color("muted"), fontStyle: "normal", marginLeft: "16px" },
  ".cm-searchMatch": { background: color("warn-soft"), outline: `1px solid ${color("warn")}` },
});

const highlighting = HighlightStyle.define([
  { tag: tags.propertyName, color: color("accent") },
  { tag: [tags.comment, tags.meta, tags.separator], color: color("muted") },
  { tag: tags.string, color: color("good") },
  { tag: [tags.labelName, tags.typeName], color: color("warn") },
]);

// The YAML language leaves the line after "key:" level with it.
const indentUnderKey = indentService.of((context, pos) => {
  const [opens, indent = ""] = /^( *(?:- )*)[^\s#][^#]*: *$/.exec(context.lineAt(pos, -1).text) ?? [];
  return opens && context.simulatedBreak === pos ? indent.length + context.unit : undefined;
});

// Tab is left to the browser, so that the keyboard is never trapped here.
const basics = [
  lineNumbers(),
  history(),
  indentOnInput(),
  indentUnderKey,
  bracketMatching(),
  yaml(),
  syntaxHighlighting(highlighting),
  keymap.of([...defaultKeymap, ...historyKeymap, ...searchKeymap]),
  escapeFirst,
  EditorView.lineWrapping,
  theme,
  remarks,
];

export type Suggestion = Pick<Completion, "label" | "detail" | "info" | "apply">;

interface YamlEditorProps {
  label: string;
  text: string;
  /** Without it the text is read-only. */
  onChange?: (text: string) => void;
  hint?: string;
  remarks?: Remark[];
  /** The keys to offer where one is being typed, given the text up to the cursor. */
  suggest?: (before: string) => Suggestion[];
  /** Each new object puts the cursor on its line. */
  reveal?: { line: number };
  className: string;
}

export function YamlEditor({ label, text, onChange, hint = "", remarks, suggest, reveal, className }: YamlEditorProps) {
  const parent = useRef<HTMLDivElement>(null);
  const view = useRef<EditorView>(null);
  const changed = useEffectEvent((next: string) => onChange?.(next));
  const complete = useEffectEvent(({ state, pos, explicit }: CompletionContext) => {
    const line = state.doc.lineAt(pos);
    const typed = /^ *(\w[\w-]*|)$/.exec(line.text)?.[1];
    if (!suggest || typed === undefined || pos !== line.to || !(typed || explicit)) return null;
    return { from: pos - typed.length, options: suggest(state.sliceDoc(0, pos)), validFor: /^[\w-]*$/ };
  });
  const create = useEffectEvent(() => {
    const extensions = [
      basics,
      placeholder(hint),
      autocompletion({ override: [(context) => complete(context)], icons: false }),
      EditorState.readOnly.of(!onChange),
      EditorView.cspNonce.of(getNonce() ?? ""),
      EditorView.contentAttributes.of({ "aria-label": label, tabindex: "0" }),
    ];
    return EditorState.create({ doc: text, extensions });
  });

  useEffect(() => {
    const editor = new EditorView({
      state: create(),
      parent: parent.current ?? undefined,
      dispatchTransactions(transactions) {
        editor.update(transactions);
        if (transactions.some((step) => step.docChanged && !step.isUserEvent("outside"))) changed(editor.state.doc.toString());
      },
    });
    view.current = editor;
    return () => editor.destroy();
  }, []);

  useEffect(() => {
    const doc = view.current?.state.doc;
    if (doc && doc.toString() !== text)
      view.current?.dispatch({ changes: { from: 0, to: doc.length, insert: text }, userEvent: "outside" });
  }, [text]);

  useEffect(() => view.current?.dispatch({ effects: setRemarks.of(remarks ?? []) }), [remarks]);

  useEffect(() => {
    if (!view.current || !reveal) return;
    const { doc } = view.current.state;
    const anchor = doc.line(Math.min(reveal.line, doc.lines)).to;
    view.current.dispatch({ selection: { anchor }, effects: EditorView.scrollIntoView(anchor, { y: "center" }) });
    view.current.focus();
  }, [reveal]);

  return <div ref={parent} className={className} />;
}
