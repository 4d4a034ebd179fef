// Reads the payload that docs/viewer.md describes.

import type { Description, Func, Origin, Profile, Series, SourceFile, Stacks } from "./profile.ts";
import { NONE } from "./tree.ts";

const VERSION = 1;

const ORIGINS: readonly Origin[] = ["library", "own", "kernel", "marker", "wait"];

type PackedFunction = [
  name: string,
  fullName: string,
  module: number,
  origin: number,
  namesakes: number,
];

interface Header extends Description {
  readonly version: number;
  readonly modules: readonly string[];
  readonly files: readonly string[];
  readonly sourceLines: readonly (readonly [file: number, line: number, text: string])[];
  readonly functions: readonly PackedFunction[];
}

/** Reads unsigned LEB128 numbers. */
class Reader {
  private readonly bytes: Uint8Array;
  private offset = 0;

  constructor(bytes: Uint8Array) {
    this.bytes = bytes;
  }

  number(): number {
    return this.fill(new Float64Array(1))[0];
  }

  text(): string {
    const length = this.number();
    this.offset += length;
    return new TextDecoder().decode(this.bytes.subarray(this.offset - length, this.offset));
  }

  integers(count: number): Int32Array {
    return this.fill(new Int32Array(count));
  }

  floats(count: number): Float64Array {
    return this.fill(new Float64Array(count));
  }

  private fill<T extends Int32Array | Float64Array>(column: T): T {
    const { bytes } = this;
    let offset = this.offset;
    for (let i = 0; i < column.length; i++) {
      let byte = bytes[offset++];
      let value = byte & 0x7f;
      // Multiplied, not shifted: weights pass 32 bits.
      for (let scale = 0x80; byte >= 0x80; scale *= 0x80) {
        byte = bytes[offset++];
        value += (byte & 0x7f) * scale;
      }
      column[i] = value;
    }
    if (offset > bytes.length) throw new Error("the profile's data is cut short");
    this.offset = offset;
    return column;
  }
}

function readStacks(reader: Reader): Stacks {
  const count = reader.number();
  const parent = reader.integers(count);
  for (let stack = 1; stack < count; stack++) parent[stack] = stack - parent[stack];
  parent[0] = NONE;
  return { parent, frame: reader.integers(count) };
}

function readSeries(reader: Reader): Series {
  const rows = reader.number();
  const stack = reader.integers(rows);
  for (let row = 1; row < rows; row++) stack[row] += stack[row - 1];
  return {
    stack,
    thread: reader.integers(rows),
    labels: reader.integers(rows),
    slot: reader.integers(rows),
    span: reader.integers(rows),
    count: reader.floats(rows),
    weight: reader.floats(rows),
  };
}

function unpackFunctions(header: Header): Func[] {
  const calls = new Float64Array(header.functions.length);
  for (const [, callee, count] of header.arcs) calls[callee] += count;
  return header.functions.map(([name, fullName, module, origin, namesakes], index) => ({
    name,
    fullName: fullName || name,
    module: header.modules[module],
    origin: ORIGINS[origin],
    namesakes,
    calls: calls[index],
  }));
}

function unpackFiles(header: Header): SourceFile[] {
  const files = header.files.map((path) => ({ path, lines: [] as [number, string][] }));
  for (const [file, line, text] of header.sourceLines) files[file].lines.push([line, text]);
  return files;
}

function readProfile(reader: Reader): Profile {
  const header = JSON.parse(reader.text()) as Header;
  if (header.version !== VERSION) {
    throw new Error(`this page reads version ${VERSION} of the data, not ${header.version}`);
  }
  const frameCount = reader.number();
  const frames = {
    func: reader.integers(frameCount),
    file: reader.integers(frameCount),
    line: reader.integers(frameCount),
    inlined: reader.integers(frameCount),
  };
  const stacks = readStacks(reader);
  const series = Array.from({ length: reader.number() }, () => readSeries(reader));
  const [functions, files] = [unpackFunctions(header), unpackFiles(header)];
  return { ...header, functions, files, frames, stacks, series };
}

export async function decodePayload(compressed: BufferSource): Promise<Profile> {
  const inflater = new DecompressionStream("gzip");
  const inflated = new Response(inflater.readable).arrayBuffer();
  const writer = inflater.writable.getWriter();
  const [bytes] = await Promise.all([inflated, writer.write(compressed), writer.close()]);
  return readProfile(new Reader(new Uint8Array(bytes)));
}

export function decodeBase64(text: string): Uint8Array<ArrayBuffer> {
  // Newer browsers do this several times as fast.
  const { fromBase64 } = Uint8Array as { fromBase64?: typeof decodeBase64 };
  if (fromBase64) return fromBase64(text);
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return bytes;
}
