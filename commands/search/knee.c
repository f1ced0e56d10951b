/* The knee of a curve: the point farthest from the straight line between its ends. */
#include "commands/search/sweep.h"

#include "common/memory.h"

#include <math.h>
#include <stdlib.h>

/* Of the curve's whole rise; nearer the line than this, or than its noise, it is straight. */
#define LEAST_BEND 0.1

struct curve_point {
    double x;
    double y;
    double noise;
};

static const struct {
    const char *path;
    double least_move; /* of its highest value */
    double side;       /* success bends above the line, times below it */
} curves[] = {{"success_rate", 0.01, 1}, {"latency_s.p99", 0.2, -1}, {"makespan_s", 0.2, -1}};

static int by_x(const void *a, const void *b) {
    double gap = ((const struct curve_point *)a)->x - ((const struct curve_point *)b)->x;
    return (gap > 0) - (gap < 0);
}

static size_t collect(const cJSON *points, int row, const char *path, struct curve_point *places) {
    size_t count = 0;
    const cJSON *point;
    cJSON_ArrayForEach (point, points) {
        const cJSON *values = json_get(point, "values");
        const cJSON *figures = cJSON_GetArrayItem(json_get(point, "strategies"), row);
        places[count] = (struct curve_point){
            cJSON_GetNumberValue(values ? values->child : NULL),
            cJSON_GetNumberValue(json_at(figures, path)),
            fmax(0, cJSON_GetNumberValue(json_at(json_get(figures, "ci95"), path)))};
        count += !isnan(places[count].x) && !isnan(places[count].y);
    }
    qsort(places, count, sizeof *places, by_x);
    return count;
}

/* NaN for a straight curve. */
static double find_knee(const struct curve_point *places, size_t count, double rise, double side) {
    struct curve_point first = places[0];
    struct curve_point last = places[count - 1];
    double knee = NAN;
    double farthest = LEAST_BEND * rise;
    for (size_t i = 1; i + 1 < count; i++) {
        double on_line =
            first.y + (last.y - first.y) * (places[i].x - first.x) / (last.x - first.x);
        if (side * (places[i].y - on_line) > fmax(farthest, places[i].noise)) {
            farthest = side * (places[i].y - on_line);
            knee = places[i].x;
        }
    }
    return knee;
}

static void describe_knee(const cJSON *points, int row, struct curve_point *places, cJSON *entry) {
    double knee = NAN;
    const char *figure = NULL;
    for (size_t curve = 0; !figure && curve < COUNT_OF(curves); curve++) {
        size_t count = collect(points, row, curves[curve].path, places);
        double lowest = INFINITY;
        double highest = 0;
        for (size_t i = 0; i < count; i++) {
            lowest = fmin(lowest, places[i].y);
            highest = fmax(highest, places[i].y);
        }
        if (highest - lowest > curves[curve].least_move * highest) {
            figure = curves[curve].path;
            knee = find_knee(places, count, highest - lowest, curves[curve].side);
        }
    }
    json_put(entry, "value", json_figure(knee));
    json_put(entry, "figure", isnan(knee) ? cJSON_CreateNull() : cJSON_CreateString(figure));
}

void knees_add(cJSON *result) {
    const cJSON *points = json_get(result, "points");
    const cJSON *first = cJSON_GetArrayItem(points, 0);
    if (cJSON_GetArraySize(json_get(first, "values")) != 1 ||
        !cJSON_IsNumber(cJSON_GetArrayItem(json_get(first, "values"), 0))) {
        return;
    }
    struct curve_point *places = allocate((size_t)cJSON_GetArraySize(points), sizeof *places);
    cJSON *knees = cJSON_AddArrayToObject(result, "knees");
    int index = 0;
    const cJSON *row;
    cJSON_ArrayForEach (row, json_get(first, "strategies")) {
        cJSON *entry = cJSON_CreateObject();
        cJSON_AddStringToObject(entry, "strategy", json_string(row, "name", ""));
        describe_knee(points, index++, places, entry);
        cJSON_AddItemToArray(knees, entry);
    }
    free(places);
}
