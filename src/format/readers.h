/** Every reader, each defined in the file that is named for its format. */
#pragma once

#include "format/reading.h"

extern const struct format_reader backtrace_reader;
extern const struct format_reader callgrind_reader;
extern const struct format_reader dtrace_reader;
extern const struct format_reader folded_reader;
extern const struct format_reader gmon_reader;
extern const struct format_reader gperftools_cpu_reader;
extern const struct format_reader gperftools_heap_reader;
extern const struct format_reader gprof_reader;
extern const struct format_reader perf_data_reader;
extern const struct format_reader perf_script_reader;
extern const struct format_reader pprof_reader;
