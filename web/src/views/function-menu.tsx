import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { frameFunction } from "../model/profile.ts";
import type { View } from "../model/state.ts";
import { functionToken } from "../model/token.ts";
import { NONE } from "../model/tree.ts";
import { Floating } from "../widgets/floating.tsx";
import { moveInList } from "../widgets/virtual-list.tsx";
import { type MenuTarget, type Shared, selection, useShared } from "./context.ts";
import type { FunctionFilter } from "./filters.tsx";

type Item = readonly [label: string, hint: string, action: () => void];

function copy(text: string): void {
  if (navigator.clipboard) {
    void navigator.clipboard.writeText(text);
    return;
  }
  // A page served over plain HTTP from another machine has no clipboard API.
  const supply = (event: ClipboardEvent): void => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", supply, { once: true });
  document.execCommand("copy");
}

function itemGroups({ profile, state, update }: Shared, target: MenuTarget): Item[][] {
  const func = profile.functions[target.func];
  const show = (view: View) => () =>
    update({ view, ...selection(profile, target.func, target.line) });
  const filter = (name: FunctionFilter) => () =>
    update({ [name]: [...new Set([...state[name], functionToken(func)])], zoom: [] });
  const stack = (target.node?.path ?? [])
    .filter(({ frame }) => frame !== NONE)
    .map(({ frame }) => frameFunction(profile, frame).fullName);
  const copyStack: Item = ["Copy the stack", "", () => copy(stack.join("\n"))];
  return [
    [
      ["Show callers and callees", "", show("table")],
      ["Show in the call graph", "", show("graph")],
      ["Show the source", "", show("source")],
    ],
    [
      ["Focus", "only this and what it calls", filter("focus")],
      ["Hide", "charge its callers instead", filter("hide")],
      ["Drop", "leave out its samples", filter("ignore")],
      ["Collapse recursion", "", filter("collapse")],
    ],
    [["Copy the name", "", () => copy(func.fullName)], ...(target.node ? [copyStack] : [])],
  ];
}

interface Props {
  readonly target: MenuTarget;
  readonly onClose: () => void;
}

function handleKey(event: KeyboardEvent, menu: HTMLElement, close: () => void): void {
  const buttons = [...menu.querySelectorAll("button")];
  const current = buttons.findIndex((button) => button.matches(":focus"));
  const next = moveInList(event.key, current, buttons.length);
  event.stopPropagation();
  if (next !== undefined) buttons[next].focus();
  else if (event.key === "Escape" || event.key === "Tab") close();
  else return;
  event.preventDefault();
}

export function FunctionMenu({ target, onClose }: Props): VNode {
  const shared = useShared();
  const menu = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    const opener = document.activeElement;
    const closeIfOutside = ({ target: pressed }: Event): void => {
      if (!(pressed instanceof Node && menu.current?.contains(pressed))) onClose();
    };
    menu.current?.querySelector("button")?.focus();
    document.addEventListener("pointerdown", closeIfOutside);
    return () => {
      document.removeEventListener("pointerdown", closeIfOutside);
      if (opener instanceof HTMLElement) opener.focus();
    };
  }, [target]);

  const renderItem = ([label, hint, action]: Item): VNode => (
    <button
      key={label}
      type="button"
      role="menuitem"
      onClick={() => {
        action();
        onClose();
      }}
    >
      {label} <span class="muted">{hint}</span>
    </button>
  );
  return (
    <Floating class="menu" at={target.at} gap={2}>
      <div class="menu-title clip">{shared.profile.functions[target.func].name}</div>
      <div
        ref={menu}
        role="menu"
        onKeyDown={(event) => handleKey(event, event.currentTarget, onClose)}
      >
        {itemGroups(shared, target).map((items) => (
          <div key={items[0][0]} class="menu-group">
            {items.map(renderItem)}
          </div>
        ))}
      </div>
    </Floating>
  );
}
