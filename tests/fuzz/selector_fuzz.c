#include "fleet/selector.h"
#include "fuzz.h"

/** Labels that a selector spells out must match it once they are written out again. */
static void check_round_trip(const label_vec *labels)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    labels_format(labels, &text);
    CLEANUP(selector_destroy_p) struct selector *selector = NULL;
    CLEANUP(error_destroy_p) struct error *err = selector_parse(buffer_text(&text), &selector);
    bool matches = false;
    if (err || (err = selector_matches(selector, labels, &matches)) || !matches)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(free_p) char *text = xstrndup((const char *)data, size);
    CLEANUP(selector_destroy_p) struct selector *selector = NULL;
    error_destroy(selector_parse(text, &selector));
    if (!selector)
        return 0;
    CLEANUP(vec_deinit) label_vec labels = {0};
    labels_set(&labels, LABEL_HOST, "web1.example \xff");
    error_destroy(selector_labels(selector, &labels));
    bool matches = false;
    error_destroy(selector_matches(selector, &labels, &matches));
    if (labels.count <= MAX_MATCHERS)
        check_round_trip(&labels);
    return 0;
}
