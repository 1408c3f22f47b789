import { useEffect, useRef, type RefObject } from "react";

type Control = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

/** A confirmation is not worth keeping: a name typed to confirm has no field name, and a consent is a required checkbox. */
const controlsOf = (form: HTMLFormElement | null) =>
  [...(form?.elements ?? [])].filter((element): element is Control => element.matches("[name]:not([type=checkbox][required])"));

const contentOf = (control: Control) => (control.type === "checkbox" && "checked" in control ? control.checked : control.value);

/** Compares each of a form's fields with what it held when it appeared. */
export function useEdits(formRef: RefObject<HTMLFormElement | null>) {
  const first = useRef(new WeakMap<Control, string | boolean>());
  const typed = useRef(false);
  useEffect(() => {
    const form = formRef.current;
    if (!form) return;
    function note() {
      for (const control of controlsOf(form)) if (!first.current.has(control)) first.current.set(control, contentOf(control));
    }
    note();
    form.oninput = () => (typed.current = true);
    const observer = new MutationObserver(note);
    observer.observe(form, { childList: true, subtree: true });
    return () => observer.disconnect();
  }, [formRef]);

  // A visible field also changes with its default, which is no edit. A hidden one stands for a control that may send no input event.
  const isEdit = (control: Control) =>
    (typed.current || control.type === "hidden") && first.current.has(control) && first.current.get(control) !== contentOf(control);
  return () => controlsOf(formRef.current).some(isEdit);
}
