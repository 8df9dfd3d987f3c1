/* What a debug probe writes beside the firmware of the first slot. */
    .section .loader, "a"
    .incbin LOADER

#if HAS_SECOND_SLOT
/* Or an earlier update there would win. */
    .section .second_slot, "a"
    .word 0
#endif
