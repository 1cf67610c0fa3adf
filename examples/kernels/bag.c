// Sums rows of a contiguous float32 table. Returns 1 for an index outside it.
#include <stdint.h>

int sum_bags(const float* weight, int64_t rows, int64_t columns, const int64_t* indices,
             const int64_t* offsets, int64_t bags, float* output) {
  for (int64_t bag = 0; bag < bags; ++bag) {
    float* sum = output + bag * columns;
    for (int64_t column = 0; column < columns; ++column) sum[column] = 0;
    for (int64_t at = offsets[bag]; at < offsets[bag + 1]; ++at) {
      if (indices[at] < 0 || indices[at] >= rows) return 1;
      const float* row = weight + indices[at] * columns;
      for (int64_t column = 0; column < columns; ++column) sum[column] += row[column];
    }
  }
  return 0;
}
