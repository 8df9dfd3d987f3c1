#include "node/core/second_chip.h"

static void open_terminal(tk_terminal *terminal, tk_vision *vision, tk_serial port)
{
    *terminal = (tk_terminal){vision->board, port, tk_vision_run, vision};
    vision->board->serial_open(vision->board->context, port, true);
    tk_reply notices = tk_terminal_notices(terminal);
    tk_say(&notices, "\r\n" TK_SECOND_CHIP_GREETING); /* the empty line ends any noise from powering up */
}

void tk_second_chip_start(tk_second_chip *chip, const tk_board *board, const tk_node_model *model)
{
    tk_vision_init(&chip->vision, board, model);
    open_terminal(&chip->link, &chip->vision, TK_SERIAL_LINK);
    open_terminal(&chip->console, &chip->vision, TK_SERIAL_CONSOLE);
}

bool tk_second_chip_serve(tk_second_chip *chip)
{
    bool worked = tk_terminal_serve(&chip->link);
    return tk_terminal_serve(&chip->console) || worked;
}
