/* A monthly climatology: the mean and deviation of daily fields for each calendar month, over several years.
 */
#include "example.h"

#include <math.h>
#include <stdbool.h>

enum { YEARS = 4, DAYS = YEARS * 365, MONTHS = 12, LATITUDES = 18, LONGITUDES = 36 };

typedef struct {
    float daily[DAYS][LATITUDES][LONGITUDES];
    int8_t month[DAYS];
    int32_t offsets[MONTHS + 1], order[DAYS];
    double mean[MONTHS][LATITUDES][LONGITUDES], deviation[MONTHS][LATITUDES][LONGITUDES];
} data_set;

static double usual_temperature(int month, int lat) {
    return 300 - lat - 2 * abs(month - 6);
}

/* Stands in for a file. Years are 1.5 K above or below the usual in turn. */
static void read_data(data_set *data) {
    static const int lengths[MONTHS] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    for (int day = 0, months = 0; day < DAYS; months++) {
        for (int end = day + lengths[months % MONTHS]; day < end; day++) {
            data->month[day] = (int8_t)(months % MONTHS);
            for (int cell = 0; cell < LATITUDES * LONGITUDES; cell++)
                data->daily[day][cell / LONGITUDES][cell % LONGITUDES] =
                    (float)(usual_temperature(months % MONTHS, cell / LONGITUDES) +
                            (months / MONTHS % 2 ? 1.5 : -1.5));
        }
    }
}

int main(void) {
    static data_set host;
    read_data(&host);
    tm_context *context = open_context(0);
    data_set *data = allocate(context, sizeof host);
    check(tm_upload(context, data, &host, sizeof host));

    /* Sort the days by month, once for any number of fields. */
    const tm_tensor *month = TENSOR(data->month, TM_I8, DAYS), *order = TENSOR(data->order, TM_I32, DAYS);
    const tm_tensor *offsets = TENSOR(data->offsets, TM_I32, MONTHS + 1);
    size_t bytes;
    check(tm_group_scratch_size(context, month, offsets, order, &bytes));
    void *scratch = allocate(context, bytes);
    check(tm_group(context, month, offsets, order, scratch, bytes));

    /* One read of the field, with no sorted copy. */
    check(tm_summarize_segments(
        context, TENSOR(data->daily, TM_F32, DAYS, LATITUDES, LONGITUDES), 0, offsets, order,
        TM_SUMMARY(.mean = TENSOR(data->mean, TM_F64, MONTHS, LATITUDES, LONGITUDES),
                   .deviation = TENSOR(data->deviation, TM_F64, MONTHS, LATITUDES, LONGITUDES))));
    check(tm_download(context, &host, data, sizeof host)); /* this would report a bad month */

    bool is_right = true;
    for (int m = 0; m < MONTHS; m++) {
        double mean = host.mean[m][9][0], deviation = host.deviation[m][9][0];
        printf("month %2d: %3d days, %.2f K, deviation %.2f K\n", m + 1,
               host.offsets[m + 1] - host.offsets[m], mean, deviation);
        is_right &= fabs(mean - usual_temperature(m, 9)) < 1e-9 && fabs(deviation - 1.5) < 1e-9;
    }
    check(tm_free(context, scratch));
    check(tm_free(context, data));
    tm_context_destroy(context);
    return !is_right;
}
