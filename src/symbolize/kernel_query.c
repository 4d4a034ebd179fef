#include "symbolize/kernel_query.h"

#include <bpf/bpf.h>

#include "base/file.h"

#define FORMAT "%pS" // "NAME+0xOFFSET/0xSIZE", perhaps with " [MODULE]"; or a bare number

enum {
    ANSWER_SIZE = 1024
};

struct kernel_query {
    int program_fd;
    int answer_fd;
    struct interner names;
};

static const uint32_t ONLY_KEY = 0;

/** The verifier takes a format only from a map that nothing can change. */
static int create_format(void)
{
    struct bpf_map_create_opts options = {.sz = sizeof(options), .map_flags = BPF_F_RDONLY_PROG};
    CLEANUP(close_p)
    int fd =
        bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(ONLY_KEY), sizeof(FORMAT), 1, &options);
    if (fd < 0 || bpf_map_update_elem(fd, &ONLY_KEY, FORMAT, BPF_ANY) != 0 ||
        bpf_map_freeze(fd) != 0)
        return -1;
    return take_fd(&fd);
}

/** bpf_snprintf(answer, ANSWER_SIZE, format, &address, 8), with the address as its argument. */
static int load_program(int answer_fd, int format_fd)
{
    const int16_t word = sizeof(uint64_t);
    const struct bpf_insn program[] = {
        {BPF_LDX | BPF_MEM | BPF_DW, BPF_REG_0, BPF_REG_1},
        {BPF_STX | BPF_MEM | BPF_DW, BPF_REG_10, BPF_REG_0, .off = (int16_t)-word},
        {BPF_LD | BPF_DW, BPF_REG_1, BPF_PSEUDO_MAP_VALUE, .imm = answer_fd},
        {0}, // the second half of a wide instruction
        {BPF_ALU64 | BPF_MOV, BPF_REG_2, .imm = ANSWER_SIZE},
        {BPF_LD | BPF_DW, BPF_REG_3, BPF_PSEUDO_MAP_VALUE, .imm = format_fd},
        {0},
        {BPF_ALU64 | BPF_MOV | BPF_X, BPF_REG_4, BPF_REG_10},
        {BPF_ALU64 | BPF_ADD, BPF_REG_4, .imm = -word},
        {BPF_ALU64 | BPF_MOV, BPF_REG_5, .imm = word},
        {BPF_JMP | BPF_CALL, .imm = BPF_FUNC_snprintf},
        {BPF_JMP | BPF_EXIT},
    };
    return bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, "sonde_name", "Dual MIT/GPL", program,
                         ARRAY_SIZE(program), NULL);
}

struct kernel_query *kernel_query_create(void)
{
    CLEANUP(close_p) int format_fd = create_format();
    if (format_fd < 0)
        return NULL;
    struct kernel_query *query = xcalloc(1, sizeof(*query));
    query->answer_fd =
        bpf_map_create(BPF_MAP_TYPE_ARRAY, NULL, sizeof(ONLY_KEY), ANSWER_SIZE, 1, NULL);
    query->program_fd = load_program(query->answer_fd, format_fd);
    if (query->program_fd < 0)
        kernel_query_destroy(TAKE(query));
    return query;
}

void kernel_query_destroy(struct kernel_query *query)
{
    if (!query)
        return;
    close_p(&query->program_fd);
    close_p(&query->answer_fd);
    interner_deinit(&query->names);
    free(query);
}

bool kernel_query_parse(const char *answer, uint64_t address, struct interner *names,
                        struct symbol *symbol)
{
    char *rest = strchr(answer, '+');
    if (!rest)
        return false;
    uint32_t name = interner_add(names, answer, (size_t)(rest - answer));
    uint64_t offset = strtoull(rest + 1, &rest, 16);
    uint32_t size = *rest == '/' ? (uint32_t)strtoull(rest + 1, NULL, 16) : 0;
    *symbol = (struct symbol){address - offset, interner_text(names, name), size};
    return offset < size;
}

bool kernel_query_find(struct kernel_query *query, uint64_t address, struct symbol *symbol)
{
    struct bpf_test_run_opts run = {
        .sz = sizeof(run), .ctx_in = &address, .ctx_size_in = sizeof(address)};
    char answer[ANSWER_SIZE];
    return bpf_prog_test_run_opts(query->program_fd, &run) == 0 && (int32_t)run.retval > 0 &&
           bpf_map_lookup_elem(query->answer_fd, &ONLY_KEY, answer) == 0 &&
           kernel_query_parse(answer, address, &query->names, symbol);
}
