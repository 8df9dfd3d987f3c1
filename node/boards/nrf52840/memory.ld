MEMORY
{
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 256K
}
INCLUDE cortex-m/sections.ld
