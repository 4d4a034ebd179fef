// The keys that work everywhere, and the sheet that lists all keys.

import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import type { ViewState } from "../model/state.ts";
import type { Shared } from "./context.ts";
import { SEARCH_ID } from "./header.tsx";

type Keys = readonly (readonly [keys: string, effect: string])[];

const SHEET: readonly (readonly [title: string, keys: Keys])[] = [
  [
    "Everywhere",
    [
      ["1…7", "Switch view"],
      ["/", "Search"],
      ["c", "Next metric"],
      ["t", "Light or dark"],
      ["Esc", "Clear the search, zoom or selection"],
      ["Alt ←", "Undo (the browser's Back)"],
      ["?", "This sheet"],
    ],
  ],
  [
    "Flame graph",
    [
      ["← ↑ ↓ →", "Move between frames"],
      ["Enter", "Zoom in"],
      ["Backspace Home", "Zoom out a step, or fully"],
      ["m", "Menu: focus, hide, copy"],
      ["i f", "Invert, flip"],
      ["l a", "By line, by name"],
      ["n", "Hide inlined frames"],
    ],
  ],
  [
    "Lists and the call graph",
    [
      ["↑ ↓", "Choose a function"],
      ["m", "Its menu"],
      ["← ↑ ↓ →", "Pan the graph"],
      ["+ − 0", "Zoom it in, out, to fit"],
    ],
  ],
  [
    "Time range",
    [
      ["← →", "Move it"],
      ["Shift ← →", "Move its end"],
      ["Backspace", "Clear it"],
    ],
  ],
];

function escapeChange(state: ViewState): Partial<ViewState> {
  if (state.search) return { search: "" };
  return state.zoom.length > 0 ? { zoom: [] } : { selected: "", line: 0 };
}

function changeFor(key: string, shared: Shared): Partial<ViewState> | undefined {
  const { profile, analysis, state, views, dark } = shared;
  const { metrics } = profile;
  const changes: Record<string, Partial<ViewState> | undefined> = {
    ...Object.fromEntries(views.map((view, index) => [index + 1, { view }])),
    Escape: escapeChange(state),
    c: { metric: metrics[(metrics.indexOf(analysis.metric) + 1) % metrics.length]?.name ?? "" },
    t: { theme: dark ? "light" : "dark" },
    i: { inverted: !state.inverted, zoom: [] },
    f: { flipped: !state.flipped },
    l: { byLine: !state.byLine, zoom: [] },
    a: { byName: !state.byName },
    n: { hideInlined: !state.hideInlined, zoom: [] },
  };
  return changes[key];
}

/** Gives the keyboard to the part of the view that takes arrow keys. */
function focusView(): void {
  document.querySelector<HTMLElement>('.view [tabindex="0"]')?.focus({ preventScroll: true });
}

function handleKey(event: KeyboardEvent, shared: Shared, toggleHelp: () => void): void {
  const { key, target } = event;
  if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
  if (target instanceof HTMLElement && target.id === SEARCH_ID) {
    if (key === "Escape") shared.update({ search: "" });
    if (key === "Escape" || key === "Enter") focusView();
    return;
  }
  const typing = "input:not([type=checkbox], [type=range]), textarea, select";
  if (target instanceof Element && target.matches(typing)) return;
  const change = document.querySelector("dialog") ? undefined : changeFor(key, shared);
  if (change) shared.update(change);
  else if (key === "/") document.querySelector<HTMLInputElement>(`#${SEARCH_ID}`)?.focus();
  else if (key === "?") toggleHelp();
  else return;
  event.preventDefault();
}

export function useShortcuts(shared: Shared, toggleHelp: () => void): void {
  useLayoutEffect(() => {
    const listener = (event: KeyboardEvent): void => handleKey(event, shared, toggleHelp);
    window.addEventListener("keydown", listener);
    return () => window.removeEventListener("keydown", listener);
  });
  useLayoutEffect(() => {
    if (!document.activeElement?.matches("input")) focusView();
  }, [shared.view]);
}

function KeyList({ keys }: { readonly keys: Keys }): VNode {
  return (
    <dl>
      {keys.map(([names, effect]) => (
        <div key={effect}>
          <dt>
            {names.split(" ").map((name) => (
              <kbd key={name}>{name}</kbd>
            ))}
          </dt>
          <dd>{effect}</dd>
        </div>
      ))}
    </dl>
  );
}

export function HelpSheet({ onClose }: { readonly onClose: () => void }): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialog.current?.showModal(), []);
  return (
    <dialog ref={dialog} class="help" aria-label="Help" closedby="any" onClose={onClose}>
      <form method="dialog">
        <h2>How to read it</h2>
        <button type="submit" class="button">
          Close
        </button>
      </form>
      <p>
        Sonde looked at what the program was doing many times a second. In the flame graph each box
        is a function, and its width is its share of those looks. The boxes hanging from it are what
        it called. Left to right is not the order in time. <b>Look for wide boxes.</b>
      </p>
      <p>
        <b>Self</b> is the cost of a function's own code; <b>total</b> adds all that it called. An
        error bar shows where the true share lies, with 95% probability.
      </p>
      <div class="help-keys">
        {SHEET.map(([title, keys]) => (
          <section key={title}>
            <h3>{title}</h3>
            <KeyList keys={keys} />
          </section>
        ))}
      </div>
    </dialog>
  );
}
