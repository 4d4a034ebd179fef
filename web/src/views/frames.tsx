// How a frame is named, coloured and described in every flame graph.

import type { ComponentChildren, VNode } from "preact";
import { useMemo } from "preact/hooks";
import type { Look, Styling } from "../flame/paint.ts";
import { functionColour, neutralColour, originColour } from "../flame/palette.ts";
import type { FlameNode } from "../model/flame-tree.ts";
import {
  basename,
  formatInterval,
  formatShare,
  formatSpeedup,
  formatValue,
  shortenName,
} from "../model/format.ts";
import { frameFunction, type Profile } from "../model/profile.ts";
import { lineOfBox } from "../model/source.ts";
import { NONE } from "../model/tree.ts";
import type { Point } from "../widgets/floating.tsx";
import { type Shared, useShared } from "./context.ts";

const BRIEF_LENGTH = 24;

export function frameLabel(profile: Profile, frame: number, byLine: boolean): string {
  if (frame === NONE) return "all";
  const { name } = frameFunction(profile, frame);
  const line = profile.frames.line[frame];
  return byLine && line > 0 ? `${name}:${line}` : name;
}

/** Colours frames by `colourOf`, but for those that the search misses. */
export function lookWith(shared: Shared, node: FlameNode, colourOf: () => string): Look {
  const { profile, matches, dark, selected } = shared;
  if (node.frame === NONE) return { colour: neutralColour(dark) };
  const func = profile.frames.func[node.frame];
  const muted = matches?.[func] === 0;
  return {
    colour: muted ? neutralColour(dark) : colourOf(),
    italic: profile.frames.inlined[node.frame] === 1,
    outlined: func === selected,
    muted,
  };
}

export function useStyling(byLine: boolean): Styling {
  const shared = useShared();
  const { profile, analysis, matches, dark, selected } = shared;
  return useMemo(() => {
    const colourOf = (frame: number): string =>
      functionColour(frameFunction(profile, frame), profile.frames.inlined[frame] === 1, dark);
    return {
      look: (node) => ({
        ...lookWith(shared, node, () => colourOf(node.frame)),
        bright: node.frame !== NONE && matches?.[profile.frames.func[node.frame]] !== 0,
        waiting: node.otherTotal / node.total,
      }),
      label: (node) => frameLabel(profile, node.frame, byLine),
      figure: (node) => formatShare(analysis.share(node.total)),
    };
  }, [profile, analysis, matches, dark, selected, byLine]);
}

export function openFrameMenu(shared: Shared, node: FlameNode, byLine: boolean, at: Point): void {
  if (node.frame === NONE) return;
  const func = shared.profile.frames.func[node.frame];
  shared.openMenu({ at, node, func, line: lineOfBox(shared.analysis, node, byLine) });
}

export function Swatch({ colour }: { readonly colour: string }): VNode {
  return <span class="swatch" style={{ background: colour }} />;
}

interface NameProps {
  readonly func: number;
  /** For a narrow list: leave out the module, and outer scopes. */
  readonly brief?: boolean | undefined;
}

export function FunctionName({ func, brief }: NameProps): VNode {
  const { profile, dark } = useShared();
  const { name, fullName, module, origin } = profile.functions[func];
  return (
    <span class="function-name" title={fullName}>
      <Swatch colour={originColour(origin, false, dark)} />
      <span class="name clip">{brief ? shortenName(name, BRIEF_LENGTH) : name}</span>
      {!brief && !name.startsWith(module) && <span class="module clip">{module}</span>}
    </span>
  );
}

export function Legend({ children }: { readonly children?: ComponentChildren }): VNode {
  const { dark } = useShared();
  return (
    <span class="legend">
      <Swatch colour={originColour("own", false, dark)} /> Your code
      <Swatch colour={originColour("library", false, dark)} /> Libraries
      <Swatch colour={originColour("kernel", false, dark)} /> Kernel
      <Swatch colour={originColour("own", true, dark)} /> <i>Inlined</i>
      {children}
    </span>
  );
}

interface TooltipProps {
  readonly node: FlameNode;
  readonly byLine: boolean;
  readonly children: ComponentChildren;
}

/** A frame's name and place, above `children`: the rows of a table of figures. */
export function FrameTooltip({ node: { frame }, byLine, children }: TooltipProps): VNode {
  const { profile } = useShared();
  const { file, line, inlined } = profile.frames;
  const func = frame === NONE ? undefined : frameFunction(profile, frame);
  const fileName = func && basename(profile.files[file[frame]].path);
  const place = [
    func?.module,
    fileName && (byLine ? `${fileName}:${line[frame]}` : fileName),
    inlined[frame] ? "inlined" : "",
  ];
  return (
    <>
      <div class="tooltip-name">{func?.fullName ?? "All samples"}</div>
      <div class="muted">{place.filter(Boolean).join(" · ")}</div>
      <table>
        <tbody>{children}</tbody>
      </table>
    </>
  );
}

export function CostRows({ node }: { readonly node: FlameNode }): VNode {
  const { upwards } = node;
  const { analysis } = useShared();
  const { unit } = analysis.metric;
  const interval = node.frame === NONE ? undefined : analysis.interval(node.total);
  const share = analysis.share(node.total);
  const row = (label: string, value: number, note = ""): VNode => (
    <tr>
      <th>{label}</th>
      <td>{formatShare(analysis.share(value))}</td>
      <td>{formatValue(value, unit)}</td>
      <td class="muted">{note}</td>
    </tr>
  );
  const bounds = interval && `likely ${formatInterval(interval)}`;
  return (
    <>
      {row(upwards ? "Cost" : "Total", node.total, bounds)}
      {!upwards && node.self >= 1 && row("Self", node.self)}
      {node.otherTotal > 0 && row("Waiting", node.otherTotal)}
      {analysis.metric.hasSpeedup && share < 1 && (
        <tr>
          <td class="remark" colSpan={4}>
            Without it, up to {formatSpeedup(share)} as fast
          </td>
        </tr>
      )}
    </>
  );
}
