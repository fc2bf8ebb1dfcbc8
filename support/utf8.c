#include "support/utf8.h"

#include <errno.h>
#include <iconv.h>
#include <string.h>

#include "support/files.h"

bool is_ascii_text(const char *text, size_t length) {
    uint64_t seen = 0, word = 0;
    size_t at = 0;
    for (; at + sizeof word <= length; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        seen |= word;
    }
    for (; at < length; at++)
        seen |= (unsigned char)text[at];
    return !(seen & UINT64_C(0x8080808080808080));
}

// WCHAR_T would let codes past U+10FFFF through.
Characters utf8_decode(Job *job, const char *text, size_t length) {
    uint32_t *codes = NEW_ARRAY(job, uint32_t, length);
    iconv_t converter = iconv_open("UTF-32LE", "UTF-8");
    if ((intptr_t)converter == -1)
        job_fail(job, errno == ENOMEM ? STATUS_NO_MEMORY : STATUS_UNAVAILABLE, "iconv cannot read UTF-8: %s",
                 system_error(job, errno));
    char *in = (char *)text, *out = (char *)codes;
    size_t unread = length, room = length * sizeof *codes;
    iconv(converter, &in, &unread, &out, &room);
    iconv_close(converter);
    return (Characters){codes, length - room / sizeof *codes, length - unread};
}
