#include "capture/bpf/decoder.h"

#include <inttypes.h>
#include <sys/uio.h>

#include "base/text.h"
#include "capture/bpf/protocol.h"
#include "capture/procfs.h"
#include "capture/wait_reason.h"

struct stack_copy {
    uint64_t address;
    VEC(uint8_t) bytes;
};

/** The stack copy that one of the kernel's slots is sending. */
struct assembly {
    uint32_t sequence;
    struct stack_copy stack;
    struct stack_copy interrupted;
};

struct ebpf_decoder {
    const struct raw_metric *metrics;
    VEC(struct assembly) assemblies; // by slot
    uint64_t kernel_pcs[EBPF_MAX_KERNEL_FRAMES];
};

struct ebpf_decoder *ebpf_decoder_create(const struct raw_metric *metrics)
{
    struct ebpf_decoder *decoder = xcalloc(1, sizeof(*decoder));
    decoder->metrics = metrics;
    return decoder;
}

void ebpf_decoder_destroy(struct ebpf_decoder *decoder)
{
    if (!decoder)
        return;
    VEC_EACH (assembly, &decoder->assemblies) {
        vec_deinit(&assembly->stack.bytes);
        vec_deinit(&assembly->interrupted.bytes);
    }
    vec_deinit(&decoder->assemblies);
    free(decoder);
}

static struct assembly *assembly_of(struct ebpf_decoder *decoder, const struct ebpf_record *record)
{
    if (record->slot >= decoder->assemblies.count)
        VEC_RESIZE(&decoder->assemblies, (size_t)record->slot + 1);
    struct assembly *assembly = &decoder->assemblies.items[record->slot];
    if (assembly->sequence != record->sequence) {
        assembly->sequence = record->sequence;
        assembly->stack.bytes.count = assembly->interrupted.bytes.count = 0;
    }
    return assembly;
}

/** Pages that could not be read are left as zeros. */
static void add_piece(struct stack_copy *copy, const struct ebpf_stack_piece *piece)
{
    if (!copy->bytes.count)
        copy->address = piece->address;
    uint64_t offset = piece->address - copy->address;
    if (offset > EBPF_MAX_STACK_COPY)
        return;
    VEC_RESIZE(&copy->bytes, offset + piece->size);
    memcpy(copy->bytes.items + offset, piece->bytes, piece->size);
}

static void restore_word(struct stack_copy *copy, const struct ebpf_stack_word *word)
{
    uint64_t offset = word->address - copy->address;
    if (offset < copy->bytes.count && copy->bytes.count - offset >= sizeof(word->value))
        memcpy(copy->bytes.items + offset, &word->value, sizeof(word->value));
}

/** The file ends in the stack pointer and the program counter of a thread that is blocked. */
static bool is_blocked_at(pid_t tid, const struct unwind_regs *regs)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    CLEANUP(free_p)
    char *place = xasprintf(" 0x%" PRIx64 " 0x%" PRIx64 "\n", regs->value[UNWIND_REG_SP],
                            regs->value[UNWIND_REG_PC]);
    return proc_read(&text, "/proc/%d/syscall", tid) && text_ends_with(buffer_text(&text), place);
}

/** Reads upwards from the stack pointer, to the stack's end. Keeps nothing if the thread moved. */
static void fetch_stack(struct stack_copy *copy, pid_t tid, const struct unwind_regs *regs)
{
    copy->address = regs->value[UNWIND_REG_SP];
    VEC_RESERVE(&copy->bytes, EBPF_MAX_STACK_COPY);
    struct iovec local = {copy->bytes.items, EBPF_MAX_STACK_COPY};
    struct iovec remote = {(void *)copy->address, EBPF_MAX_STACK_COPY};
    ssize_t size = process_vm_readv(tid, &local, 1, &remote, 1, 0);
    copy->bytes.count = size > 0 && is_blocked_at(tid, regs) ? (size_t)size : 0;
}

static void decode_copy(struct ebpf_decoder *decoder, const struct ebpf_sample *sample,
                        const uint64_t *words, struct raw_sample *out)
{
    struct assembly *assembly = assembly_of(decoder, &sample->record);
    out->stack_kind = RAW_STACK_COPY;
    unwind_regs_from_ptrace(&out->regs, words);
    out->user_pcs = words + EBPF_REGS_WORDS;
    out->user_pc_count = 1;
    if (sample->form == EBPF_STACK_ASLEEP)
        fetch_stack(&assembly->stack, (pid_t)sample->tid, &out->regs);
    out->stack = assembly->stack.bytes.items;
    out->stack_size = assembly->stack.bytes.count;
    out->stack_address = assembly->stack.address;
    const struct stack_copy *interrupted = &assembly->interrupted;
    out->interrupted = (struct unwind_stack){interrupted->bytes.items, interrupted->bytes.count,
                                             interrupted->address};
}

static void decode_stacks(struct ebpf_decoder *decoder, const struct ebpf_sample *sample,
                          struct raw_sample *out)
{
    const uint64_t *words = (const uint64_t *)(sample + 1);
    out->kernel_pcs = decoder->kernel_pcs;
    out->kernel_pc_count = sample->kernel_words;
    for (uint32_t i = 0; i < sample->kernel_words; i++)
        decoder->kernel_pcs[i] = words[i] - (i > 0); // all but the leaf are return addresses
    words += sample->kernel_words;

    if (sample->form == EBPF_STACK_WALKED) {
        out->stop = sample->stop;
        out->stack_kind = out->stop == UNWIND_REACHED_ROOT ? RAW_STACK_WHOLE : RAW_STACK_TRUNCATED;
        out->user_pcs = words;
        out->user_pc_count = sample->user_words;
        out->unwound_in_kernel = true;
    } else if (sample->form == EBPF_STACK_COPIED || sample->form == EBPF_STACK_ASLEEP) {
        decode_copy(decoder, sample, words, out);
    } else {
        out->stack_kind = sample->form == EBPF_STACK_KNOWN ? RAW_STACK_KNOWN : RAW_STACK_NONE;
    }
}

static enum raw_wait wait_reason(const struct ebpf_sample *sample)
{
    switch (sample->wait_cause) {
    case EBPF_WAIT_CPU:
        return RAW_WAIT_CPU;
    case EBPF_WAIT_DISK:
        return RAW_WAIT_IO;
    case EBPF_WAIT_STOPPED:
        return RAW_WAIT_STOPPED;
    default:
        return wait_reason_of_syscall(sample->detail);
    }
}

static void emit_sample(struct ebpf_decoder *decoder, const struct ebpf_sample *sample,
                        const struct event_sink *sink)
{
    struct raw_event event = {
        .kind = RAW_SAMPLE,
        .pid = (pid_t)sample->pid,
        .tid = (pid_t)sample->tid,
        .time_ns = sample->time_ns,
        .sample = {.stack_key = sample->stack_key, .generation = sample->generation},
    };
    const struct raw_metric *metric = NULL;
    if (sample->kind == EBPF_SAMPLE_WAIT) {
        metric = &raw_metric_off_cpu;
        event.sample.wait = wait_reason(sample);
    } else if (sample->kind == EBPF_SAMPLE_EVENT) {
        metric = &decoder->metrics[sample->detail];
    }
    if (metric)
        event.sample.values[event.sample.value_count++] =
            (struct raw_value){metric, 1, sample->weight};
    decode_stacks(decoder, sample, &event.sample);
    event_emit(sink, &event);
}

void ebpf_decode(struct ebpf_decoder *decoder, const void *record, const struct event_sink *sink)
{
    const struct ebpf_record *header = record;
    if (header->kind == EBPF_RECORD_SAMPLE) {
        emit_sample(decoder, record, sink);
        return;
    }
    struct assembly *assembly = assembly_of(decoder, header);
    if (header->kind == EBPF_RECORD_STACK_PIECE) {
        const struct ebpf_stack_piece *piece = record;
        add_piece(piece->is_interrupted ? &assembly->interrupted : &assembly->stack, piece);
    } else {
        restore_word(&assembly->stack, record);
        restore_word(&assembly->interrupted, record);
    }
}
