#include "trace/import/input.h"

#include "base/progress.h"
#include "common/memory.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum {
    /* A real profile expands about tenfold, and a file made to fill the disk a thousandfold. */
    EXPANSION_LIMIT = 300,
    /* So little does no harm, however well it was packed. */
    ALWAYS_UNPACKED_BYTES = 32 << 20
};

char *input_open(input *in, const char *path)
{
    *in = (input){.piece = NEW_ARRAY(unsigned char, INPUT_PIECE_BYTES)};
    in->file = gzopen(path, "rbe");
    if (!in->file)
        return copy_string(strerror(errno));
    struct stat status;
    in->size = !stat(path, &status) && S_ISREG(status.st_mode) ? status.st_size : 0;
    char *problem = input_next(in);
    return problem || in->length ? problem : copy_string("the file is empty");
}

char *input_next(input *in)
{
    int length = gzread(in->file, in->piece, INPUT_PIECE_BYTES);
    int system_error = errno;
    in->unpacked += MAX(length, 0);
    if (in->size && in->unpacked > ALWAYS_UNPACKED_BYTES &&
        in->unpacked / EXPANSION_LIMIT > gzoffset(in->file)) {
        in->length = 0;
        return format_string(
            "its gzip data expands more than %d times; if it is a profile, unpack it first",
            EXPANSION_LIMIT);
    }
    int error = Z_OK;
    gzerror(in->file, &error);
    in->length = error ? 0 : (size_t)MAX(length, 0);
    if (error)
        return copy_string(error == Z_ERRNO ? strerror(system_error)
                           : error == Z_BUF_ERROR
                               ? "the file is cut short (its gzip data ends early)"
                               : "the file is corrupt (its gzip data is damaged)");
    if (in->unpacked > INPUT_PIECE_BYTES)
        show_share("reading", in->size ? gzoffset(in->file) : 0, in->size);
    return NULL;
}

void input_close(input *in)
{
    if (in->file)
        gzclose(in->file);
    free(in->piece);
}
