
sources += files('elf_unwind.c', 'naming.c')
