/* The area-weighted mean and deviation of a field that is packed as I16, with a fill value and a land mask.
 */
#include "example.h"

#include <math.h>
#include <stdbool.h>

enum { DAYS = 3, LATITUDES = 181, LONGITUDES = 360, FILL = -32767 };
static const double scale = 0.001, offset = 290; /* kelvin = offset + scale * packed */

typedef struct {
    int16_t packed[DAYS][LATITUDES][LONGITUDES];
    bool is_sea[LATITUDES][LONGITUDES];
    double area[LATITUDES], mean[DAYS], deviation[DAYS];
} data_set;

/* Stands in for a file. The sea is 1 K warmer each day, and 2 K above or below that in alternate columns. */
static void read_data(data_set *data) {
    for (int lat = 0; lat < LATITUDES; lat++) {
        data->area[lat] = cos((lat - 90) * acos(-1) / 180);
        for (int lon = 0; lon < LONGITUDES; lon++) {
            data->is_sea[lat][lon] = lon >= 100;
            for (int day = 0; day < DAYS; day++)
                data->packed[day][lat][lon] = (int16_t)(lat == 40 + day ? FILL
                                                        : lon < 100     ? 30000
                                                                    : 1000 * day + (lon % 2 ? 2000 : -2000));
        }
    }
}

int main(void) {
    static data_set host;
    read_data(&host);
    tm_context *context = open_context(0);
    data_set *data = allocate(context, sizeof host);
    check(tm_upload(context, data, &host, sizeof host));

    /* One read of the packed field. The mask and the areas broadcast to it. */
    check(tm_summarize(context, TENSOR(data->packed, TM_I16, DAYS, LATITUDES, LONGITUDES), 2, (int[]){1, 2},
                       TM_SUMMARY(.mean = TENSOR(data->mean, TM_F64, DAYS),
                                  .deviation = TENSOR(data->deviation, TM_F64, DAYS),
                                  .where = TENSOR(data->is_sea, TM_BOOL, LATITUDES, LONGITUDES),
                                  .weights = TENSOR(data->area, TM_F64, LATITUDES, 1),
                                  .missing = &(double){FILL})));
    check(tm_download(context, host.mean, data->mean, sizeof host.mean));
    check(tm_download(context, host.deviation, data->deviation, sizeof host.deviation));

    bool is_right = true;
    for (int day = 0; day < DAYS; day++) {
        double mean = offset + scale * host.mean[day], deviation = scale * host.deviation[day];
        printf("day %d: %.3f K, deviation %.3f K\n", day, mean, deviation);
        is_right &= fabs(mean - (offset + day)) < 1e-9 && fabs(deviation - 2) < 1e-9;
    }
    check(tm_free(context, data));
    tm_context_destroy(context);
    return !is_right;
}
