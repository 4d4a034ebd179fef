// The bundled page, as the string `viewer_page`. The path starts from the build folder.
__asm__(".pushsection .rodata\n"
        ".globl viewer_page\n"
        ".hidden viewer_page\n"
        "viewer_page:\n"
        ".incbin \"web/viewer.html\"\n"
        ".byte 0\n"
        ".popsection\n");
