/* The STM32F767's program. */
#include "node/core/second_chip.h"

#include "node/boards/stm32f767/board.h"
#include "node/firmware/compiled_model.h"

int main(void)
{
    static tk_second_chip chip;
    const tk_board *board = tk_stm32f767_start();
    tk_second_chip_start(&chip, board, &tk_compiled_model);
    for (;;)
        if (!tk_second_chip_serve(&chip))
            board->sleep_until(board->context, tk_board_now(board) + TK_SECONDS(1));
}
