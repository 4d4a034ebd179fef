#include "binary/disassemble.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <elf.h>
#include <inttypes.h>
#include <pthread.h>

#define QUOTE(number) #number
#define LIBRARY_NAME(version) "libcapstone.so." QUOTE(version)

// Linking the library would cost every run of Sonde megabytes of relocated tables.
static struct {
    __typeof__(cs_open) *open;
    __typeof__(cs_close) *close;
    __typeof__(cs_option) *option;
    __typeof__(cs_malloc) *malloc;
    __typeof__(cs_free) *free;
    __typeof__(cs_disasm_iter) *disasm_iter;
    __typeof__(cs_insn_group) *insn_group;
} library;

static void load_library(void)
{
    void *handle = dlopen(LIBRARY_NAME(CS_API_MAJOR), RTLD_NOW | RTLD_NODELETE);
    if (!handle)
        return;
    library.open = dlsym(handle, "cs_open");
    library.close = dlsym(handle, "cs_close");
    library.option = dlsym(handle, "cs_option");
    library.malloc = dlsym(handle, "cs_malloc");
    library.free = dlsym(handle, "cs_free");
    library.disasm_iter = dlsym(handle, "cs_disasm_iter");
    library.insn_group = dlsym(handle, "cs_insn_group");
}

static struct instruction describe(csh capstone, const cs_insn *decoded)
{
    struct instruction instruction = {
        .address = {decoded->address},
        .size = decoded->size,
        .mnemonic = decoded->mnemonic,
        .operands = decoded->op_str,
        .is_call = library.insn_group(capstone, decoded, CS_GRP_CALL),
        .is_jump = library.insn_group(capstone, decoded, CS_GRP_JUMP),
        .is_return = library.insn_group(capstone, decoded, CS_GRP_RET),
    };
    const cs_x86 *details = &decoded->detail->x86;
    if ((instruction.is_call || instruction.is_jump) && details->op_count == 1 &&
        details->operands[0].type == X86_OP_IMM)
        instruction.target.value = (uint64_t)details->operands[0].imm;
    return instruction;
}

static void visit_all(csh capstone, struct elf_section code, instruction_visitor *visit,
                      void *context)
{
    cs_insn *decoded = library.malloc(capstone);
    while (decoded && code.size > 0) {
        struct instruction instruction = {code.address, 1, .mnemonic = "(bad)", .operands = ""};
        if (library.disasm_iter(capstone, &code.data, &code.size, &code.address.value, decoded))
            instruction = describe(capstone, decoded);
        else
            code = (struct elf_section){code.data + 1, code.size - 1, {code.address.value + 1}};
        visit(context, &instruction);
    }
    if (decoded)
        library.free(decoded, 1);
}

struct error *disassemble(const struct elf_file *elf, struct elf_addr start, uint64_t size,
                          instruction_visitor *visit, void *context)
{
    uint16_t machine = elf_file_machine(elf);
    if (machine != EM_X86_64 && machine != EM_386)
        return error_new(ERROR_UNSUPPORTED, "%s is not x86 code", elf_file_path(elf));
    struct elf_section code;
    if (!elf_file_bytes_at(elf, start, &code))
        return error_new(ERROR_NOT_FOUND, "%s holds no code at 0x%" PRIx64, elf_file_path(elf),
                         start.value);
    code.size = MIN(code.size, size);

    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_library);
    if (!library.open)
        return error_new(ERROR_UNSUPPORTED, "cannot disassemble: %s is not installed",
                         LIBRARY_NAME(CS_API_MAJOR));
    csh capstone;
    cs_err status =
        library.open(CS_ARCH_X86, machine == EM_386 ? CS_MODE_32 : CS_MODE_64, &capstone);
    if (status != CS_ERR_OK)
        return error_new(ERROR_UNSUPPORTED, "cannot disassemble: Capstone's error %d", status);
    library.option(capstone, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    library.option(capstone, CS_OPT_DETAIL, CS_OPT_ON);
    visit_all(capstone, code, visit, context);
    library.close(&capstone);
    return NULL;
}
