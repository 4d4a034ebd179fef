#pragma once

#include "profile/profile.h"

/** Translates indices from one profile to another, copying each entry when first asked for. */
struct importer {
    struct profile *into;
    const struct profile *from; // may grow meanwhile
    u32_vec strings, modules, functions, frames, locations, stacks, threads, labels, pending;
};

void importer_init(struct importer *importer, struct profile *into, const struct profile *from);
void importer_deinit(struct importer *importer);

string_id import_string(struct importer *importer, string_id id);
module_id import_module(struct importer *importer, module_id id);
function_id import_function(struct importer *importer, function_id id);
frame_id import_frame(struct importer *importer, frame_id id);
location_id import_location(struct importer *importer, location_id id);
stack_id import_stack(struct importer *importer, stack_id id);
thread_id import_thread(struct importer *importer, thread_id id);
labels_id import_labels(struct importer *importer, labels_id id);
metric_id import_metric(struct importer *importer, metric_id id);

/** The sample with all of its indices translated. It is not added. */
struct sample import_sample(struct importer *importer, struct sample sample);
