// A program built with the headers of CUDA 12.3, whose lengths and sizes are int. The arguments are
// the status that its calls must give and the size that it must then hold.
#include <stdio.h>
#include <stdlib.h>

typedef struct {
  void* stream;
  int device;
  int others[9];
} Context;

int nppsSumGetBufferSize_32f_Ctx(int n, int* bytes, Context context);
int nppsSum_32f_Ctx(const float* a, int n, float* sum, void* buffer, Context context);

int main(int argc, char** argv) {
  const Context context = {.device = -1};
  const float values[] = {1, 2};
  float sum = 0;
  int* size = calloc(2, sizeof(int));
  void* buffer = malloc(1 << 17);
  if (argc != 3 || size == NULL || buffer == NULL) abort();
  size[1] = 77;
  const int asked = nppsSumGetBufferSize_32f_Ctx(2, size, context);
  const int added = nppsSum_32f_Ctx(values, 2, &sum, buffer, context);
  printf("statuses %d and %d, size %d, and after it %d\n", asked, added, size[0], size[1]);
  const int right =
      asked == atoi(argv[1]) && added == asked && size[0] == atoi(argv[2]) && size[1] == 77;
  free(size);
  free(buffer);
  return right ? EXIT_SUCCESS : EXIT_FAILURE;
}
