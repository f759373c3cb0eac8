/* Fuzzes the benchmark's case reader, and the arithmetic on what it accepts. */
#include "case_file.h"
#include "traffic.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = malloc(size + 1);
    case_list cases = {0};
    phrase problem;
    if (!text)
        return 0;
    parse_case_file(memcpy(text, data, size), size, &cases, &problem);
    for (bench_case *c = cases.items; c && c < cases.items + cases.count; c++) {
        bool has_others = is_indexed(c);
        for (other_input input = 0; input < OTHER_INPUTS; input++)
            has_others |= c->op.has[input];
        if (bytes_read(c) <= 0 || (!has_others && bytes_read(c) > buffer_bytes(&c->x)) ||
            bytes_written(c) <= 0 || least_traffic(c).written <= 0 || buffer_bytes(&c->y) <= 0)
            abort();
        for (case_field field = 0; field < FIELD_COUNT; field++)
            format_field(c, field);
    }
    free(cases.items);
    free(text);
    return 0;
}
