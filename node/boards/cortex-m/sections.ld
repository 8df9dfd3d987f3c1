/* Needs the region RAM, and from the build tk_flash_start, tk_second_slot, tk_code_start and tk_code_bytes.
 * There is no heap: whatever asks for one fails to link. */
ENTRY(tk_reset)

MEMORY
{
    CODE (rx) : ORIGIN = tk_code_start, LENGTH = tk_code_bytes
}

SECTIONS
{
    .loader tk_flash_start : { KEEP(*(.loader)) }
    .second_slot tk_second_slot : { KEEP(*(.second_slot)) }

    /* The CRC covers these, so they leave no gap for a programmer to fill as it likes. */
    .header : { KEEP(*(.header)) . = ALIGN(512); } > CODE
    .text : {
        tk_vectors = .;
        KEEP(*(.vectors.core)) KEEP(*(.vectors.port))
        *(.text .text.* .rodata .rodata.*)
        . = ALIGN(16);
    } > CODE
    /DISCARD/ : { *(.ARM.exidx*) }

    /* The stack lies lowest, so that an overflow faults instead of spoiling data. */
    .stack (NOLOAD) : { . += 16K; tk_stack_top = .; } > RAM
    .bss (NOLOAD) : { *(.bss.arena) *(.bss .bss.* COMMON) } > RAM
    .data : ALIGN(4) { *(.data .data.*) . = ALIGN(4); } > RAM AT > CODE

    tk_bss_start = ADDR(.bss);
    tk_bss_bytes = SIZEOF(.bss);
    tk_data_start = ADDR(.data);
    tk_data_bytes = SIZEOF(.data);
    tk_data_image = LOADADDR(.data);
    tk_firmware_bytes = tk_data_image + tk_data_bytes - tk_code_start;
}
