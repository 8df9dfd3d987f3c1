stack_top = 0x20400000;
SECTIONS
{
  .text 0 : { KEEP(*(.vectors)) *(.text* .rodata*) }
  .data 0x20000000 : { *(.data*) }
  .bss : { *(.bss*) }
}
