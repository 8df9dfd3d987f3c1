#include "engine/picture.h"

#include "base/numbers.h"
#include "common/tensor.h"
#include "engine/model.h"

bool tk_port_picture_shape(const tk_port *port, tk_preparation *shape)
{
    if (port->rank < 3 || (port->type > TK_FLOAT32 && port->type != TK_INT16))
        return false;
    const int32_t *side = port->dims + port->rank - 1;
    shape->channels = *side == 1 || *side == 3 ? *side-- : 1;
    shape->width = side[0];
    shape->height = side[-1];
    return TK_MIN(shape->width, shape->height) > 1 &&
           TK_MAX(shape->width, shape->height) <= TK_FRAME_MAX_SIDE &&
           tk_prepared_bytes(shape) == port->bytes / tk_type_size(port->type);
}

static bool check_image(const tk_image *image, tk_error *error)
{
    if (TK_MIN(image->width, image->height) < 1 || TK_MAX(image->width, image->height) > TK_FRAME_MAX_SIDE)
        return tk_fail(error, "the image is %dx%d, and each side must be 1 to %d", image->width,
                       image->height, TK_FRAME_MAX_SIDE);
    if (image->channels != 1 && image->channels != 3)
        return tk_fail(error, "the image has %d channels, and must be grey (1) or RGB (3)", image->channels);
    return (image->bits >= 1 && image->bits <= 16) ||
           tk_fail(error, "the image has %d bits a value, and must have 1 to 16", image->bits);
}

bool tk_model_prepare(const tk_model *model, const tk_image *image, void *input, tk_error *error)
{
    const tk_description *description = tk_model_describe(model);
    const tk_notes *notes = &tk_model_graph(model)->notes;
    tk_preparation preparation = {.fit = notes->fit, .stretch = notes->stretch};
    tk_error unwanted;
    error = error ? error : &unwanted;
    if (description->input_count != 1 || !tk_port_picture_shape(description->inputs, &preparation))
        return tk_fail(error, "the model's input is not one grey or RGB image");
    if (!notes->has_preparation)
        return tk_fail(error,
                       "the model does not say how its pictures are prepared, as those from `tusker train` "
                       "and `tusker quantize` do; fill its input yourself");
    if (!check_image(image, error))
        return false;
    const tk_frame frame = {image->pixels, image->width, image->height, image->channels,
                            (uint16_t)((1 << image->bits) - 1)};
    tk_prepare(&preparation, &frame, input);
    tk_input_encode(description->inputs, notes->input_low, notes->input_high, input, input);
    return true;
}
