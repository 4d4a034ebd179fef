/** What the reader and the writer of folded stacks agree on. */
#pragma once

#define FOLDED_KERNEL_SUFFIX "_[k]"

/** Counts with fractions are kept in this metric, so that their shares stay true. */
#define METRIC_MILLISAMPLES "millisamples"
#define MILLISAMPLES_PER_SAMPLE 1000
