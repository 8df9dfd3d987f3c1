/* Needs the regions VECTORS, CODE and RAM. There is no heap: whatever asks for one fails to link. */
ENTRY(tk_reset)

SECTIONS
{
    .vectors : { KEEP(*(.vectors.core)) KEEP(*(.vectors.port)) } > VECTORS
    .text : { *(.text .text.* .rodata .rodata.*) } > CODE
    .ARM.exidx : { *(.ARM.exidx*) } > CODE

    /* The stack lies lowest, so that an overflow faults instead of spoiling data. */
    .stack (NOLOAD) : { . += 16K; tk_stack_top = .; } > RAM
    .bss (NOLOAD) : { *(.bss.arena) *(.bss .bss.* COMMON) } > RAM
    .data : ALIGN(4) { *(.data .data.*) } > RAM AT > CODE

    tk_bss_start = ADDR(.bss);
    tk_bss_bytes = SIZEOF(.bss);
    tk_data_start = ADDR(.data);
    tk_data_bytes = SIZEOF(.data);
    tk_data_image = LOADADDR(.data);
}
