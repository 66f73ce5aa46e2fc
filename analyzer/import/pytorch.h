/* The Chrome-format JSON that torch.profiler writes. */
#ifndef CUWHY_IMPORT_PYTORCH_H
#define CUWHY_IMPORT_PYTORCH_H

#include "import/draft.h"
#include "import/input.h"

/* Fills and finishes the draft. */
void import_pytorch(draft *d, input *in);

#endif
