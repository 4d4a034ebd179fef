#!/usr/bin/env bash
# Usage: compile_bpf.sh CLANG INCLUDE_DIR SOURCE OUTPUT DEPFILE
# Compiles an eBPF program and writes its bytes as the body of a C array.
set -euo pipefail
clang=$1 include_dir=$2 source=$3 output=$4 depfile=$5

# Version 3 of the instruction set has the atomic operations. The type information needs -g.
"$clang" -target bpf -mcpu=v3 -O2 -g -ffreestanding -Wall -Wextra -Wno-unused-parameter \
    -Wno-missing-field-initializers -I"$include_dir" -idirafter "/usr/include/$(uname -m)-linux-gnu" \
    -MD -MF "$depfile" -MT "$output" -c "$source" -o "$output.o"
llvm-strip --strip-debug "$output.o"
od -An -v -tu1 "$output.o" | sed -E 's/[0-9]+/&,/g' >"$output"
