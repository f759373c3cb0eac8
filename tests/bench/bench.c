/* The benchmark's case files, sweeps, result check and CSV output. */
#include "case_file.h"
#include "harness/test.h"
#include "report.h"
#include "sweep.h"
#include "traffic.h"

#include <stdlib.h>

#define HEADER "name,group,op,dtype,shape,axes,strides,offset"

static bool parse(const char *text, size_t size, case_list *cases, phrase *problem) {
    char *copy = memcpy(allocate((int64_t)size), text, size);
    *cases = (case_list){0};
    bool parsed = parse_case_file(copy, size, cases, problem);
    free(copy);
    return parsed;
}

static bench_case parse_one(const char *text) {
    case_list cases;
    phrase problem;
    if (!parse(text, strlen(text), &cases, &problem))
        FAIL("%s", problem.text);
    assert_int_equal(cases.count, 1);
    bench_case c = cases.items[0];
    free(cases.items);
    return c;
}

static void assert_same_case(const bench_case *a, const bench_case *b) {
    for (case_field field = 0; field < FIELD_COUNT; field++)
        assert_string_equal(format_field(a, field).text, format_field(b, field).text);
}

static void a_file_reads_the_same_however_it_was_saved(void **state) {
    bench_case clean = parse_one(HEADER "\ncrop,views,max,f16,4 6,1,8 1,9\n");
    assert_true(clean.op.kind == OP_MAX && clean.x.dtype == TM_F16 && clean.x.shape[1] == 6 &&
                clean.axes[0] == 1);
    assert_true(clean.x.strides[0] == 8 && clean.x.offset == 9 && clean.y.rank == 1 && clean.y.shape[0] == 4);
    const char *const forms[] = {
        "\xef\xbb\xbf" HEADER "\r\ncrop,views,max,f16,4 6,1,8 1,9\r\n",
        HEADER "\rcrop,views,max,f16,4 6,1,8 1,9",
        "\n,,,\n" HEADER
        ",,\n\n,,,,,,,\n\"crop\",\"views\",\"max\",\"f16\",\"4 6\",\"1\",\"8 1\",\"9\",,\n,,\n",
        "name;group;op;dtype;shape;axes;strides;offset\ncrop;views;max;f16;4 6;1;8 1;9\n",
        "\"Notes; mine\"," HEADER "\n,crop,views,max,f16,4 6,1,8 1,9\n",
        "\"Notes, mine\";name;group;op;dtype;shape;axes;strides;offset\n;crop;views;max;f16;4 6;1;8 1;9\n",
        "Cases; for the 27\" screen\n\"op, at last\n\n" HEADER "\ncrop,views,max,f16,4 6,1,8 1,9\n",
        "sep=;\r\nname;group;op;dtype;shape;axes;strides;offset\r\ncrop;views;max;f16;4 6;1;8 1;9\r\n",
        HEADER ",,\ncrop,views,max,f16,4 6,1,8 1,9,,a note beside the table\n,,,,,,,,and its end\n",
        "sep=|\nname|group|op|dtype|shape|axes|strides|offset\ncrop|views|max|f16|4 6|1|8 1|9\n",
        ("Offset,Note,OP,dtype,shape,axes,strides,name,group\n9, \"\"\",\n\", MAX,F16, 4  6 ,-1,8 "
         "1,crop,views"),
    };
    for (int i = 0; i < COUNT_OF(forms); i++) {
        bench_case c = parse_one(forms[i]);
        assert_same_case(&c, &clean);
    }
}

static void a_bad_line_is_named(void **state) {
    const char *const bad[][2] = {
        {HEADER "\n\na,g,sum,f32,4,0,,\nb,g,add,f32,4,0,,\n",
         "line 4: op is \"add\", but must be one of: sum"},
        {HEADER "\r\na,g,sum,f31,4,0,,\r\n", "line 2: dtype is \"f31\""},
        {HEADER "\na,g,sum,f32,2.68E+08,0,,\n", "line 2: shape is \"2.68E+08\""},
        {HEADER "\na,g,sum,f32,\"65,536\",0,,\n", "line 2: shape is \"65,536\""},
        {HEADER "\na,g,sum,f32,4 0,0,,\n", "line 2: shape is \"4 0\""},
        {HEADER "\na,g,sum,f32,4 4,2,,\n", "line 2: axes is \"2\""},
        {HEADER "\na,g,transpose,f32,4 4,1,,\n", "a transpose must list all 2"},
        {HEADER "\na,g,sum,f32,4 4,1,1,\n", "strides has 1 numbers"},
        {HEADER "\na,g,sum,f32,4,0,-1,2\n", "offset is 2, but must be at least 3"},
        {HEADER "\na,g,sum,f32,4,4,4,0,1,2\n", "line 2: there are 10 cells, but the header names 8"},
        {"op,dtype,shape,axes,,\nsum,f32,4 6,0,1,\n", "line 2: there are 5 cells, but the header names 4"},
        {HEADER "\n\"a,g,sum,f32,4,0,,\n", "line 2: the quote that opens cell 1 is never closed"},
        {HEADER "\na,g,max+where,f32,4,0,,\n", "\"where\", which max does not take"},
        {HEADER "\na,g,sum+reverse,f32,4,0,,\n", "\"reverse\", which sum does not take"},
        {HEADER "\na,g,recurrence+exclusive,f32,4,0,,\n", "\"exclusive\", which recurrence does not take"},
        {HEADER "\na,g,norm+ord:3,f32,4,0,,\n",
         "op has a bad modifier: ord is \"3\", but must be one of: 1 2 max"},
        {HEADER "\na,g,sum+order,f32,4,0,,\n", "order, which must follow segments"},
        {HEADER "\na,g,merge,f64,4 4,1,,\n", "a merge's parts lie along axis 0"},
        {HEADER "\na,g,merge,i32,4 4,0,,\n", "a merge takes f32 or f64"},
        {HEADER ",out_strides\na,g,summary+structs,f32,4 4,0,,,2\n",
         "out_strides and out_offset must be empty"},
        {HEADER "\na,g,mean+weights:1,f32,4,0,,\n", "but the last axis is 0"},
        {"My cases\nname,dtype,shape\n", "no row is a header with a column named op"},
        {"My cases\nop,dtype,shape\n", "line 2: the header has no column named axes"},
        {"My cases\r\n" HEADER "\r\na,g,sum,f31,4,0,,\r\n", "line 3: dtype"},
        {HEADER "\n", "without a case"},
    };
    case_list cases;
    phrase problem;
    for (int i = 0; i < COUNT_OF(bad); i++) {
        if (parse(bad[i][0], strlen(bad[i][0]), &cases, &problem) || !strstr(problem.text, bad[i][1]))
            FAIL("\"%s\" lacks \"%s\"", problem.text, bad[i][1]);
        free(cases.items);
    }
    assert_false(parse("\xff\xfen\0a\0", 6, &cases, &problem));
    assert_non_null(strstr(problem.text, "not UTF-8"));
}

static phrase as_csv(const bench_case *c, char **text) {
    size_t size;
    FILE *out = open_memstream(text, &size);
    fputs(csv_header().text, out);
    write_csv_row(out, c, &(measurement){.ran = true, .plan = {"rows: a, b"}, .time = 1});
    fclose(out);
    return format_phrase("%s", strchr(*text, '\n') + 1);
}

static void names_stay_text_in_the_results(void **state) {
    char *text;
    bench_case c = parse_one(HEADER "\n\"=1+\"\"2\"\",3\",@g,sum,f32,4,0,,\n");
    const char start[] = "\"'=1+\"\"2\"\",3\",\"'@g\",sum,f32,4,0,";
    assert_memory_equal(as_csv(&c, &text).text, start, strlen(start));
    free(text);
}

static void sweeps_keep_their_size_and_read_back(void **state) {
    for (int i = 0; i < 400; i++) {
        char *text;
        bench_case c = sweep_case((sweep_kind)(i % SWEEP_KINDS), 7, i);
        assert_in_range(swept_bytes(&c), 100000000, 500000000);
        as_csv(&c, &text);
        bench_case again = parse_one(text);
        assert_same_case(&again, &c);
        free(text);
    }
}

static void a_cut_view_keeps_its_kind_in_little_memory(void **state) {
    bench_case crop = parse_one(HEADER "\na,g,sum,f32,8 64,1,-130 2,913\n");
    shrink_case(&crop, 128);
    assert_string_equal(format_field(&crop, FIELD_SHAPE).text, "8 16");
    assert_string_equal(format_field(&crop, FIELD_STRIDES).text, "-32 2");
    assert_int_equal(crop.x.offset, 7 * 32 + 3);
    for (int i = 0; i < 1000; i++) {
        const bench_case whole = sweep_case((sweep_kind)(i % SWEEP_KINDS), 7, i);
        bench_case c = whole;
        shrink_case(&c, 1 << 21);
        const int64_t spread = buffer_bytes(&whole.x) / element_count(&whole.x) + 1;
        assert_in_range(buffer_bytes(&c.x), 1, 2 * spread * element_count(&c.x));
        assert_true(is_dense(&c.x) || !is_dense(&whole.x));
    }
}

static void the_limit_counts_what_memory_must_deliver(void **state) {
    bench_case short_gaps = parse_one(HEADER "\na,g,sum,f32,100 3,0,4 1,\n"),
               long_gaps = parse_one(HEADER "\na,g,sum,f32,100 3,0,40 1,\n");
    bench_case repeated = parse_one(HEADER "\na,g,broadcast,f32,100 3,0,,\n");
    assert_int_equal(bytes_read(&short_gaps), 399 * 4);
    assert_int_equal(bytes_read(&long_gaps), 300 * 4);
    assert_true(bytes_read(&repeated) == 12 && bytes_written(&repeated) == 1200);
}

/* Marks every byte of the output, and counts the sectors one by one. */
static traffic count_sectors(const placement *y) {
    const int64_t size = (int64_t)tm_dtype_size(y->dtype), sectors = buffer_bytes(y) / 32 + 1;
    int64_t *written = memset(allocate(sectors * 8), 0, (size_t)sectors * 8);
    walk elements = {y->rank, element_count(y), y->offset};
    memcpy(elements.shape, y->shape, sizeof y->shape);
    memcpy(elements.strides, y->strides, sizeof y->strides);
    for (int64_t i = 0; i < elements.count; i++)
        written[walk_to(&elements, i) * size / 32] += size;
    traffic counted = {0};
    for (int64_t i = 0; i < sectors; i++) {
        counted.read += written[i] > 0 && written[i] < 32 ? 32 : 0;
        counted.written += written[i] > 0 ? 32 : 0;
    }
    free(written);
    return counted;
}

static void the_limit_counts_the_sectors_that_gaps_force(void **state) {
    bench_case dense = parse_one(HEADER ",out_offset\na,g,moments,f32,101 3,1,,,3\n");
    assert_true(least_traffic(&dense).read == 1212 && least_traffic(&dense).written == 808);
    for (uint64_t seed = 0, draws = 0; seed < 3000; seed++) {
        bench_case c = {.op.kind = OP_TRANSPOSE, .x = {TM_U8}, .y = {(tm_dtype)(TM_F16 + seed % 15), 3}};
        c.y.offset = (int64_t)(scramble(draws++) % 32);
        for (int64_t i = 0, span = 1; i < 3; i++) {
            const int axis = (int)((seed / 15 + (uint64_t)i) % 3);
            const int64_t size = 2 + (int64_t)(scramble(draws++) % (axis == 0 ? 70 : 9));
            const int64_t stride =
                span + (i > 0 || seed % 7 == 0 ? 1 + (int64_t)(scramble(draws++) % 20) : 0);
            const bool is_flipped = scramble(draws++) % 4 == 0;
            c.y.shape[axis] = size;
            c.y.strides[axis] = is_flipped ? -stride : stride;
            c.y.offset += is_flipped ? (size - 1) * stride : 0;
            span += (size - 1) * stride;
        }
        const traffic got = least_traffic(&c), want = count_sectors(&c.y);
        assert_int_equal(got.read - bytes_read(&c), want.read);
        assert_int_equal(got.written, want.written);
    }
}

static int64_t (*honest_count)(const probe *p);

/* Runs a case on the CPU. `count` stands in for the result check, and may call honest_count. */
static int64_t count_wrong_by(int64_t (*count)(const probe *p), const bench_case *c) {
    machine cpu;
    open_cpu(&cpu);
    honest_count = cpu.count_wrong;
    cpu.count_wrong = count;
    const measurement result = measure(&cpu, c);
    tm_context_destroy(cpu.context);
    assert_true(result.ran);
    return result.wrong;
}

static int64_t count_honestly(const probe *p) {
    return honest_count(p);
}

static int64_t count_after_spoiling(const probe *p) {
    const int spoilt = p->op == OP_SUMMARY ? OUT_MAX : p->op == OP_MOMENTS || p->op == OP_MERGE;
    char *last = (char *)p->y[spoilt] + (p->outputs.count - 1) * p->spacings[spoilt] * 4;
    *(float *)last = *(float *)last * 1.001F;
    return honest_count(p);
}

static void the_result_check_finds_one_wrong_output(void **state) {
    const char *const ops[] = {"sum",
                               "mean",
                               "min",
                               "max",
                               "moments",
                               "transpose",
                               "broadcast",
                               "dot",
                               "dot+z:1",
                               "covariance",
                               "norm+ord:rms",
                               "distance+ord:max+z:0",
                               "product",
                               "logsumexp",
                               "mean+where:0",
                               "moments+skip_nan+missing+weights:1",
                               "merge",
                               "summary",
                               "summary+structs",
                               "convert+to:f32",
                               "convert+scaled+center:0+spread:1"};
    for (int i = 0; i < COUNT_OF(ops); i++) {
        bench_case c = parse_one(format_phrase(HEADER "\na,g,%s,f32,7 9,%s,,\n", ops[i],
                                               i == 5 || strstr(ops[i], "convert") ? "1 0"
                                               : strstr(ops[i], "merge")           ? "0"
                                                                                   : "1")
                                     .text);
        assert_int_equal(count_wrong_by(count_honestly, &c), 0);
        assert_int_equal(count_wrong_by(count_after_spoiling, &c), 1);
    }
}

static void the_result_check_passes_groups_of_one_weighted_element(void **state) {
    const char *const lines[] = {"moments+weights,f64,1 1000,0", "summary+weights+where,i32,1000 3,1",
                                 "moments+weights+segments:1:even,f64,1000,0"};
    for (int i = 0; i < COUNT_OF(lines); i++) {
        bench_case c = parse_one(format_phrase("op,dtype,shape,axes\n%s\n", lines[i]).text);
        assert_int_equal(count_wrong_by(count_honestly, &c), 0);
    }
}

static int64_t count_without_flags(const probe *p) {
    probe plain = *p;
    plain.is_exclusive = plain.is_reversed = false;
    return honest_count(&plain);
}

static void a_scan_runs_with_its_flags(void **state) {
    const char *const lines[] = {
        "cumsum+exclusive,f32",       "cumsum+reverse+skip_nan,bf16", "cumsum+exclusive+reverse,u8",
        "cumprod+exclusive,i32",      "cummin+exclusive,f16",         "cummin+exclusive,u64",
        "cummin+exclusive,bool",      "cummax+exclusive+reverse,i8",  "cummax+exclusive,i64",
        "logcumsumexp+exclusive,f64", "recurrence+reverse+z:0,f32"};
    for (int i = 0; i < COUNT_OF(lines); i++) {
        bench_case c = parse_one(format_phrase("op,dtype,shape,axes\n%s,7 9,1\n", lines[i]).text);
        assert_string_equal(format_phrase("%s,%s", format_operation(&c.op).text, dtype_name(c.x.dtype)).text,
                            lines[i]);
        assert_int_equal(count_wrong_by(count_honestly, &c), 0);
        assert_true(count_wrong_by(count_without_flags, &c) > 0);
    }
}

int bench_suite(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_reads_the_same_however_it_was_saved),
        cmocka_unit_test(a_bad_line_is_named),
        cmocka_unit_test(names_stay_text_in_the_results),
        cmocka_unit_test(sweeps_keep_their_size_and_read_back),
        cmocka_unit_test(a_cut_view_keeps_its_kind_in_little_memory),
        cmocka_unit_test(the_limit_counts_what_memory_must_deliver),
        cmocka_unit_test(the_limit_counts_the_sectors_that_gaps_force),
        cmocka_unit_test(the_result_check_finds_one_wrong_output),
        cmocka_unit_test(the_result_check_passes_groups_of_one_weighted_element),
        cmocka_unit_test(a_scan_runs_with_its_flags),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
