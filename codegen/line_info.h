// Source lines in the PTX.
#ifndef TILEC_CODEGEN_LINE_INFO_H
#define TILEC_CODEGEN_LINE_INFO_H

#include "codegen/emitter.h"

void line_info_begin(Emitter *e);
void line_info_move_to(Emitter *e, const Place *place);
void line_info_end(Emitter *e);

#endif
