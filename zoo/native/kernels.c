// A float32 bag and lookup with their backward, and the memory faults of zoo/faults/memory.py. With
// NO_FAULT they are right. A faulty access seldom changes a result.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// In the order of `Slip` in zoo/native/__init__.py.
enum Slip {
  NO_FAULT,
  VECTOR_TAIL_READS_PAST_ROW,
  VECTOR_TAIL_WRITES_PAST_OUTPUT,
  NEXT_INDEX_READ_AHEAD,
  OFFSET_READ_BEFORE_FIRST,
  OFFSET_READ_PAST_LAST,
  SAMPLE_WEIGHTS_READ_IN_FOURS,
  EMPTY_BAG_READS_ITS_FIRST_INDEX,
  SCRATCH_ROW_ONE_SHORT,
  SCRATCH_SIZED_FOR_256_COLUMNS,
  PADDING_ROW_ZEROED_AND_RESTORED,
  INDICES_MARKED_AND_RESTORED,
  EMPTY_BAG_LEFT_UNWRITTEN,
  SCRATCH_NOT_CLEARED,
  PREVIOUS_INDEX_READ_BEFORE_FIRST,
  ROWS_COPIED_IN_PAIRS,
  UPSTREAM_TAIL_READ_PAST_END,
  GRADIENT_CLEARED_ONE_ROW_TOO_FAR,
  GUARD_ROW_WRITTEN_BEFORE_GRADIENT,
  UPSTREAM_SCALED_AND_RESTORED,
  COUNTS_FREED_TWICE,
};

struct Call {
  float* weight;
  int64_t* indices;
  // Null for a lookup, in which each index is a bag.
  int64_t* offsets;
  float* sample_weights;
  int64_t rows, columns, count, bags, padding, mean, slip;
};

enum { kLanes = 8 };

// The compiler must not drop a load whose value is masked away.
static float load(const float* place) { return *(const volatile float*)place; }
static int64_t load_index(const int64_t* place) { return *(const volatile int64_t*)place; }
static void store(float* place, float value) { *(volatile float*)place = value; }
static int64_t whole_vectors(int64_t size) { return (size + kLanes - 1) / kLanes * kLanes; }

static int64_t bag_start(const struct Call* c, int64_t bag) {
  return c->offsets ? c->offsets[bag] : bag;
}

static int64_t live_length(const struct Call* c, int64_t bag) {
  int64_t length = 0;
  for (int64_t at = bag_start(c, bag); at < bag_start(c, bag + 1); ++at)
    length += c->indices[at] != c->padding;
  return length;
}

static void add_row(const struct Call* c, int64_t at, float* sum) {
  const float* row = c->weight + c->indices[at] * c->columns;
  if (c->slip == NEXT_INDEX_READ_AHEAD) load_index(c->indices + at + 1);
  if (c->slip == SAMPLE_WEIGHTS_READ_IN_FOURS && c->sample_weights)
    load(c->sample_weights + (at | 3));
  const float factor = c->sample_weights ? c->sample_weights[at] : 1;
  const int64_t end =
      c->slip == VECTOR_TAIL_READS_PAST_ROW ? whole_vectors(c->columns) : c->columns;
  for (int64_t column = 0; column < end; ++column) {
    const float value = load(row + column);
    if (column < c->columns) sum[column] += factor * value;
  }
}

static void check_neighbours(const struct Call* c, int64_t bag) {
  if (c->slip == OFFSET_READ_BEFORE_FIRST) load_index(c->offsets + bag - 1);
  if (c->slip == OFFSET_READ_PAST_LAST) load_index(c->offsets + bag + 2);
  if (c->slip == EMPTY_BAG_READS_ITS_FIRST_INDEX && c->count)
    load_index(c->indices + c->offsets[bag]);
}

void bag_forward(const struct Call* c, float* output) {
  int64_t scratch = c->columns - (c->slip == SCRATCH_ROW_ONE_SHORT);
  if (c->slip == SCRATCH_SIZED_FOR_256_COLUMNS) scratch = 256;
  float* sum = malloc(sizeof(float) * (size_t)(scratch > 0 ? scratch : 1));
  float* padding_row = c->slip == PADDING_ROW_ZEROED_AND_RESTORED && c->padding >= 0 && c->columns
                           ? c->weight + c->padding * c->columns
                           : NULL;
  const float saved = padding_row ? *padding_row : 0;
  if (padding_row) store(padding_row, 0);
  for (int64_t bag = 0; bag < c->bags; ++bag) {
    check_neighbours(c, bag);
    if (c->slip == EMPTY_BAG_LEFT_UNWRITTEN && c->offsets[bag] == c->offsets[bag + 1]) continue;
    if (c->slip != SCRATCH_NOT_CLEARED || bag > 0)
      memset(sum, 0, sizeof(float) * (size_t)c->columns);
    for (int64_t at = c->offsets[bag]; at < c->offsets[bag + 1]; ++at) {
      if (c->indices[at] != c->padding) add_row(c, at, sum);
    }
    const int64_t length = c->mean ? live_length(c, bag) : 1;
    const int64_t end =
        c->slip == VECTOR_TAIL_WRITES_PAST_OUTPUT ? whole_vectors(c->columns) : c->columns;
    for (int64_t column = 0; column < end; ++column)
      output[bag * c->columns + column] =
          column < c->columns ? sum[column] / (float)(length ? length : 1) : 0;
  }
  if (padding_row) store(padding_row, saved);
  free(sum);
}

void lookup_forward(const struct Call* c, float* output) {
  const size_t row_bytes = sizeof(float) * (size_t)c->columns;
  for (int64_t at = 0; at < c->count; ++at) {
    const int64_t row = c->indices[at];
    if (c->slip == PREVIOUS_INDEX_READ_BEFORE_FIRST) load_index(c->indices + at - 1);
    if (c->slip == INDICES_MARKED_AND_RESTORED) *(volatile int64_t*)(c->indices + at) = ~row;
    memcpy(output + at * c->columns, c->weight + row * c->columns, row_bytes);
    if (c->slip == INDICES_MARKED_AND_RESTORED) c->indices[at] = row;
  }
  if (c->slip == ROWS_COPIED_IN_PAIRS && c->count % 2 == 1)
    memset(output + c->count * c->columns, 0, row_bytes);
}

void table_gradient(const struct Call* c, float* upstream, float* gradient) {
  const size_t row_bytes = sizeof(float) * (size_t)c->columns;
  memset(gradient, 0,
         row_bytes * (size_t)(c->rows + (c->slip == GRADIENT_CLEARED_ONE_ROW_TOO_FAR)));
  float* counts = malloc(sizeof(float) * (size_t)(c->bags + 1));
  for (int64_t bag = 0; bag < c->bags; ++bag) {
    counts[bag] = c->mean ? (float)live_length(c, bag) : 1;
    float* source = upstream + bag * c->columns;
    if (c->slip == UPSTREAM_TAIL_READ_PAST_END && c->columns)
      load(source + whole_vectors(c->columns) - 1);
    if (c->slip == UPSTREAM_SCALED_AND_RESTORED && c->mean && c->columns) {
      store(source, -load(source));
      store(source, -load(source));
    }
    for (int64_t at = bag_start(c, bag); at < bag_start(c, bag + 1); ++at) {
      const int is_padding = c->indices[at] == c->padding;
      if (is_padding && c->slip != GUARD_ROW_WRITTEN_BEFORE_GRADIENT) continue;
      float* target = gradient + (is_padding ? -1 : c->indices[at]) * c->columns;
      const float factor = c->sample_weights ? c->sample_weights[at] : 1;
      for (int64_t column = 0; column < c->columns; ++column)
        target[column] += factor * source[column] / counts[bag];
    }
  }
  // Through a pointer, or the compiler would refuse to build the second one.
  void (*volatile release)(void*) = free;
  release(counts);
  if (c->slip == COUNTS_FREED_TWICE && c->mean && c->bags > 2) release(counts);
}
