import { NONE, ROOT } from "./tree.ts";

const FIRST_INDEX_SIZE = 1 << 12;

/** Grows a tree in which the children of a node have distinct keys. */
export class TreeBuilder {
  size = 1;
  readonly parent: Int32Array;
  readonly key: Int32Array;
  readonly firstChild: Int32Array;
  readonly nextSibling: Int32Array;
  // Most nodes are only children, so the index holds just the later ones and stays in the cache.
  private index = new Int32Array(FIRST_INDEX_SIZE);
  private indexed = 0;

  constructor(capacity: number) {
    this.parent = new Int32Array(capacity);
    this.key = new Int32Array(capacity);
    this.firstChild = new Int32Array(capacity).fill(NONE);
    this.nextSibling = new Int32Array(capacity).fill(NONE);
    this.parent[ROOT] = NONE;
    this.key[ROOT] = NONE;
  }

  /** The child of `parent` with `key`, added if there is none. */
  child(parent: number, key: number): number {
    const first = this.firstChild[parent];
    if (first === NONE) {
      this.firstChild[parent] = this.size;
      return this.add(parent, key);
    }
    if (this.key[first] === key) return first;
    const slot = this.findSlot(parent, key);
    if (this.index[slot] !== ROOT) return this.index[slot];
    const node = this.add(parent, key);
    this.nextSibling[node] = this.nextSibling[first];
    this.nextSibling[first] = node;
    this.index[slot] = node;
    if (++this.indexed * 2 > this.index.length) this.growIndex();
    return node;
  }

  private add(parent: number, key: number): number {
    this.parent[this.size] = parent;
    this.key[this.size] = key;
    return this.size++;
  }

  private findSlot(parent: number, key: number): number {
    const mask = this.index.length - 1;
    const hash = Math.imul(parent, 0x9e3779b1) ^ Math.imul(key, 0x85ebca6b);
    for (let slot = (hash ^ (hash >>> 15)) & mask; ; slot = (slot + 1) & mask) {
      const node = this.index[slot];
      if (node === ROOT || (this.parent[node] === parent && this.key[node] === key)) return slot;
    }
  }

  private growIndex(): void {
    const old = this.index;
    this.index = new Int32Array(old.length * 4);
    for (const node of old) {
      if (node !== ROOT) this.index[this.findSlot(this.parent[node], this.key[node])] = node;
    }
  }
}
