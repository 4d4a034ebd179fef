#include "record/stack_builder.h"

#include "profile/facts.h"

#define FRAME_UNMAPPED "[unknown]"

static module_id module_of(struct profile *profile, struct code_file *file)
{
    if (file->module)
        return file->module;
    // A missing file's addresses are offsets. With its build ID they would later be named wrongly.
    const char *build_id = file->elf ? elf_file_build_id(file->elf) : "";
    file->module = profile_module(profile, file->path, build_id, file->kind);
    if (file->problem && file->kind == MODULE_USER)
        profile_warn(profile, "%s shows as offsets, and stacks may end in it, because %s.",
                     file->path, file->problem);
    return file->module;
}

location_id stack_builder_location(struct stack_builder *builder, struct code_file *file,
                                   uint64_t address)
{
    struct profile *profile = builder->profile;
    size_t known = profile->locations.count;
    location_id location = profile_location_at(profile, module_of(profile, file), address);
    if (location >= known)
        VEC_PUSH(&file->unnamed, location);
    return location;
}

location_id stack_builder_runtime_location(struct stack_builder *builder,
                                           const struct address_space *space, uint64_t pc)
{
    const struct mapping *mapping = address_space_find(space, pc);
    if (!mapping)
        return profile_location_named(builder->profile, 0, FRAME_UNMAPPED);
    return stack_builder_location(builder, mapping->file, pc - mapping->bias);
}

stack_id stack_builder_named_frame(struct stack_builder *builder, stack_id parent, const char *name)
{
    return profile_stack(builder->profile, parent,
                         profile_location_named(builder->profile, 0, name));
}

stack_id stack_builder_truncated(struct stack_builder *builder)
{
    if (!builder->truncated)
        builder->truncated = stack_builder_named_frame(builder, 0, FRAME_TRUNCATED);
    return builder->truncated;
}

stack_id stack_builder_no_user_stack(struct stack_builder *builder)
{
    if (!builder->no_user_stack)
        builder->no_user_stack = stack_builder_named_frame(builder, 0, FRAME_NO_USER_STACK);
    return builder->no_user_stack;
}

stack_id stack_builder_user_stack(struct stack_builder *builder, struct task *task,
                                  const uint64_t *pcs, size_t pc_count, bool whole)
{
    stack_id stack = whole ? 0 : stack_builder_truncated(builder);
    const struct address_space *space = &task->process->space;
    if (task->frames_root != stack || task->frames_version != space->version)
        task->frames.count = 0;
    task->frames_root = stack;
    task->frames_version = space->version;
    if (!task->frames.count)
        task->frames_epoch = ++builder->last_epoch;

    // A steady program repeats its stacks, and one look-up is far cheaper than one per frame.
    uint64_t key = hash_pair(hash_bytes(pcs, pc_count * sizeof(*pcs)), task->frames_epoch);
    struct recent_stack *recent = &builder->recent[key % RECENT_STACKS];
    if (recent->key == key)
        return recent->stack;

    // A thread's stacks mostly share their outer frames, which need no look-up.
    size_t depth = 0;
    for (; depth < MIN(pc_count, task->frames.count); depth++) {
        if (task->frames.items[depth].pc != pcs[pc_count - 1 - depth])
            break;
        stack = task->frames.items[depth].stack;
    }
    task->frames.count = depth;
    for (; depth < pc_count; depth++) {
        uint64_t pc = pcs[pc_count - 1 - depth];
        stack = profile_stack(builder->profile, stack,
                              stack_builder_runtime_location(builder, space, pc));
        VEC_PUSH(&task->frames, (struct resolved_frame){pc, stack});
    }
    *recent = (struct recent_stack){key, stack};
    return stack;
}
