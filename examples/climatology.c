/* A year of daily fields, packed as I16 with a fill value: the sea's area-weighted mean and deviation, each
 * month's mean, the anomalies from it, and cumulative rainfall. */
#include "example.h"

#include <math.h>
#include <stdbool.h>

enum { DAYS = 365, MONTHS = 12, LATITUDES = 18, LONGITUDES = 36, COAST = 10, FILL = -32767 };
static const double fill = FILL, kelvin_per_step = 0.01, millimetres_per_step = 0.25;

typedef struct {
    int16_t temperature[DAYS][LATITUDES][LONGITUDES], rain[DAYS][LATITUDES][LONGITUDES];
    int32_t month[DAYS], offsets[MONTHS + 1], order[DAYS];
    bool is_sea[LATITUDES][LONGITUDES];
    float area[LATITUDES], monthly[MONTHS][LATITUDES][LONGITUDES], usual[DAYS][LATITUDES][LONGITUDES];
    float anomaly[DAYS][LATITUDES][LONGITUDES], series[DAYS], rainfall[DAYS][LATITUDES][LONGITUDES];
    double mean[DAYS], deviation[DAYS];
} data_set;

#define FIELD(memory, type, times) TENSOR(memory, type, times, LATITUDES, LONGITUDES)

/* Stands in for a file. Each month warms steadily about its mean, faster in the north and over land. One
 * latitude lacks the month's first and last days. */
static void read_data(data_set *data) {
    static const int lengths[MONTHS] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    for (int day = 0, month = 0, date = 0; day < DAYS; day++) {
        int from_middle = 2 * date - (lengths[month] - 1);
        data->month[day] = month;
        for (int cell = 0; cell < LATITUDES * LONGITUDES; cell++) {
            int lat = cell / LONGITUDES, lon = cell % LONGITUDES, pace = lon < COAST ? 50 : lat;
            bool is_missing = lat == month && abs(from_middle) == lengths[month] - 1;
            data->area[lat] = sinf((float)(lat + 1) / 8);
            data->is_sea[lat][lon] = lon >= COAST;
            data->temperature[day][lat][lon] =
                (int16_t)(is_missing ? FILL : 29000 + 100 * month + pace * from_middle);
            data->rain[day][lat][lon] = (int16_t)(is_missing ? FILL : lon);
        }
        date = (date + 1) % lengths[month];
        month += date == 0;
    }
}

/* 1 February lies 27 half-days before its month's middle, and latitude 1 lacks it. */
static bool is_right(const data_set *data) {
    double paces = 0, squares = 0, areas = 0;
    for (int lat = 0; lat < LATITUDES; lat++) {
        const double area = lat == 1 ? 0 : data->area[lat];
        paces += area * lat;
        squares += area * lat * lat;
        areas += area;
    }
    const double pace = paces / areas, deviation = 27 * sqrt(squares / areas - pace * pace);
    return fabs(data->mean[31] - (29100 - 27 * pace)) < 1e-6 &&
           fabs(data->deviation[31] - deviation) < 1e-5 && data->monthly[1][1][20] == 29100 &&
           isnan(data->anomaly[31][1][20]) && fabs(data->series[31] + 27 * kelvin_per_step * pace) < 1e-5 &&
           data->rainfall[DAYS - 1][1][20] == (DAYS - 2) * 20 * millimetres_per_step;
}

int main(void) {
    static data_set host;
    read_data(&host);
    tm_context *context = open_context(0);
    data_set *data = allocate(context, sizeof host);
    check(tm_upload(context, data, &host, sizeof host));

    /* One read of the packed field. The mask and the areas broadcast to it. */
    const tm_tensor *temperature = FIELD(data->temperature, TM_I16, DAYS);
    const tm_tensor *is_sea = TENSOR(data->is_sea, TM_BOOL, LATITUDES, LONGITUDES);
    const tm_tensor *area = TENSOR(data->area, TM_F32, LATITUDES, 1);
    check(tm_summarize(context, temperature, 2, (int[]){1, 2},
                       TM_SUMMARY(.mean = TENSOR(data->mean, TM_F64, DAYS),
                                  .deviation = TENSOR(data->deviation, TM_F64, DAYS), .where = is_sea,
                                  .weights = area, .missing = &fill)));

    /* Sort the days by month, which would serve for several years too. */
    const tm_tensor *month = TENSOR(data->month, TM_I32, DAYS), *order = TENSOR(data->order, TM_I32, DAYS);
    const tm_tensor *offsets = TENSOR(data->offsets, TM_I32, MONTHS + 1);
    size_t bytes;
    check(tm_group_scratch_size(context, month, offsets, order, &bytes));
    void *scratch = allocate(context, bytes);
    check(tm_group(context, month, offsets, order, scratch, bytes));

    /* The climatology stays in packed units, so that one conversion subtracts it and unpacks. */
    const tm_tensor *monthly = FIELD(data->monthly, TM_F32, MONTHS),
                    *usual = FIELD(data->usual, TM_F32, DAYS);
    const tm_tensor *anomaly = FIELD(data->anomaly, TM_F32, DAYS);
    check(tm_summarize_segments(context, temperature, 0, offsets, order,
                                TM_SUMMARY(.mean = monthly, .missing = &fill)));
    check(tm_gather(context, monthly, 0, month, usual));
    check(tm_convert(context, temperature, NULL,
                     TM_SCALING(.center = usual, .scale = &kelvin_per_step, .missing = &fill), anomaly));
    check(tm_summarize(context, anomaly, 2, (int[]){1, 2},
                       TM_SUMMARY(.mean = TENSOR(data->series, TM_F32, DAYS), .skip_nan = true,
                                  .where = is_sea, .weights = area)));

    /* A scan knows no fill value, so unpack to NaN and scan in place. */
    const tm_tensor *rainfall = FIELD(data->rainfall, TM_F32, DAYS);
    check(tm_convert(context, FIELD(data->rain, TM_I16, DAYS), NULL,
                     TM_SCALING(.scale = &millimetres_per_step, .missing = &fill), rainfall));
    check(tm_scan(context, TM_SCAN_SUM, rainfall, 0, TM_SCAN_SKIP_NAN, rainfall));

    check(tm_download(context, &host, data, sizeof host)); /* this would report a bad month */
    check(tm_free(context, scratch));
    check(tm_free(context, data));
    tm_context_destroy(context);
    printf("1 February: the sea has a mean of %.3f K and a deviation of %.3f K, and is %.3f K from usual\n",
           kelvin_per_step * host.mean[31], kelvin_per_step * host.deviation[31], host.series[31]);
    printf("at one place: %.2f K in February, and %.0f mm of rain in the year\n",
           kelvin_per_step * host.monthly[1][1][20], host.rainfall[DAYS - 1][1][20]);
    return !is_right(&host);
}
