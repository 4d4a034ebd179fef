// Writing selectors, and telling what belongs at the caret of a half-written one.

const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'`;
const CONDITION = String.raw`[\w.-]+\s*(?:=~|!~|!=|=)\s*(?:${QUOTED}|[^\s,{}"'=]+)`;
const BEFORE_CARET = new RegExp(
  String.raw`^(\s*(?:[^\s{}=!~,"']*\s*\{)?(?:\s*${CONDITION}\s*,)*\s*)` +
    String.raw`([\w.-]*)(?:\s*(=~|!~|!=|=)\s*("(?:[^"\\]|\\.)*|[^\s,{}"'=]*))?$`,
);
const REST_OF_VALUE = /^(?:[^"\\,}]|\\.)*"?/;

export function quote(value: string): string {
  return `"${value.replace(/["\\]/g, "\\$&")}"`;
}

export function serviceSelector(service: string): string {
  return `{service=${quote(service)}}`;
}

export interface Gap {
  /** The label whose value is wanted, or undefined when a label is. */
  readonly label?: string;
  /** What has been typed of it. */
  readonly typed: string;
  /** A selector of the conditions before it. */
  readonly context: string;
  /** The text with `choice` in the gap, and where the caret then goes. */
  fill(choice: string): readonly [text: string, caret: number];
}

export function gapAt(text: string, caret: number): Gap | undefined {
  const match = BEFORE_CARET.exec(text.slice(0, caret));
  if (!match) return undefined;
  const [, given, key, operator, value = ""] = match;
  const head = given.includes("{") ? given : `{${given}`;
  const after = text.slice(caret);
  const join = (before: string, rest: string): readonly [string, number] => [
    before + (rest.includes("}") ? rest : `${rest}}`),
    before.length,
  ];
  const context = `${head}}`;
  if (!operator) {
    const rest = after.replace(/^[\w.-]*/, "");
    const opening = /^\s*[=!]/.test(rest) ? "" : '="';
    return { typed: key, context, fill: (choice) => join(head + choice + opening, rest) };
  }
  const literal = (choice: string): string =>
    operator.endsWith("~") ? choice.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&") : choice;
  return {
    label: key,
    typed: value.replace(/^"/, "").replace(/\\(["\\])/g, "$1"),
    context,
    fill: (choice) =>
      join(head + key + operator + quote(literal(choice)), after.replace(REST_OF_VALUE, "")),
  };
}
