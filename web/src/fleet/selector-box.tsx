import type { VNode } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { apiUrl, getJson, type Labels, type Values } from "./api.ts";
import type { Side } from "./query.ts";
import { type Gap, gapAt } from "./selector.ts";
import { useAnswer } from "./use-answer.ts";

const MAX_CHOICES = 12;
const NO_CHOICE = -1;

function useChoices(gap: Gap | undefined, { from, to }: Side): readonly string[] {
  const label = gap?.label ?? "";
  const url = gap
    ? apiUrl(label ? "values" : "labels", { selector: gap.context, label, from, to })
    : "";
  const { value, loading } = useAnswer(url, getJson<Labels | Values>);
  if (!gap || !value || loading) return [];
  const all = "labels" in value ? value.labels : value.values.map((row) => row.value);
  const typed = gap.typed.toLowerCase();
  return all.filter((choice) => choice.toLowerCase().includes(typed)).slice(0, MAX_CHOICES);
}

interface Props {
  readonly name: string;
  readonly side: Side;
  readonly onSubmit: (selector: string) => void;
}

/** A text box that offers the labels, and then the values, that have samples. */
export function SelectorBox({ name, side, onSubmit }: Props): VNode {
  const input = useRef<HTMLInputElement>(null);
  const listId = useId();
  const [text, setText] = useState(side.selector);
  const [caret, setCaret] = useState<number>(); // undefined while no choices are wanted
  const [active, setActive] = useState(NO_CHOICE);
  useLayoutEffect(() => setText(side.selector), [side.selector]);
  const gap = caret === undefined ? undefined : gapAt(text, caret);
  const choices = useChoices(gap, side);

  const follow = (): void => {
    setText(input.current?.value ?? "");
    setCaret(input.current?.selectionStart ?? undefined);
    setActive(NO_CHOICE);
  };
  const choose = (choice: string): void => {
    if (!gap || !input.current) return;
    const [filled, position] = gap.fill(choice);
    input.current.value = filled;
    input.current.setSelectionRange(position, position);
    follow();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const { key } = event;
    const picks = (key === "Enter" && active in choices) || (key === "Tab" && text !== "");
    if (key === "ArrowDown") setActive(Math.min(active + 1, choices.length - 1));
    else if (key === "ArrowUp") setActive(Math.max(active - 1, NO_CHOICE));
    else if (picks && choices.length > 0) choose(choices[active] ?? choices[0]);
    else if (key === "Enter" || key === "Escape") {
      setCaret(undefined);
      if (key === "Enter") onSubmit(text.trim());
    } else return;
    event.preventDefault();
  };

  return (
    <div class="selector-box">
      <input
        ref={input}
        class="field"
        role="combobox"
        aria-label={name}
        aria-controls={listId}
        aria-expanded={choices.length > 0}
        aria-activedescendant={active in choices ? `${listId}-${active}` : undefined}
        placeholder={'Everything. Narrow it like {service="shop", host=~"web.*"}'}
        spellcheck={false}
        autocomplete="off"
        value={text}
        onInput={follow}
        onClick={follow}
        onBlur={() => setCaret(undefined)}
        onKeyDown={onKeyDown}
      />
      {text.trim() !== side.selector && <kbd>Enter</kbd>}
      <div id={listId} class="choices" role="listbox" hidden={choices.length === 0}>
        {choices.map((choice, index) => (
          <div
            key={choice}
            id={`${listId}-${index}`}
            class="clip"
            role="option"
            tabIndex={-1}
            aria-selected={index === active}
            onMouseDown={(event) => {
              event.preventDefault(); // the box keeps the keyboard
              choose(choice);
            }}
          >
            {choice}
          </div>
        ))}
      </div>
    </div>
  );
}
