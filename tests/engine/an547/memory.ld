/* The stack is in the data TCM, and all else in DDR, where any model fits. */
stack_top = 0x20080000;
SECTIONS
{
  .vectors 0 : { KEEP(*(.vectors)) }
  .text 0x60000000 : { *(.text* .rodata*) }
  .data ALIGN(0x10000) : { *(.data*) }
  .bss : { *(.bss*) }
}
