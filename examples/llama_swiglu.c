/* SwiGLU on the packed [gate | up] projection of Llama 3 8B, for 2,048 tokens or as many as the
 * argument says.
 *
 *   cc -Ibuild/install/include examples/llama_swiglu.c build/install/lib/libsluice.a -lpthread -ldl
 */
#include <sluice/sluice.h>
#include <stdio.h>
#include <stdlib.h>

enum { WIDTH = 14336 };

static sluice_status run(int tokens, float *gate_up, float *y, const char **target) {
  for (size_t i = 0; i < (size_t)tokens * 2 * WIDTH; ++i) gate_up[i] = i / WIDTH % 2 == 0 ? 1 : 2;
  const sluice_status status =
      sluice_swiglu(NULL, sluice_packed_input(gate_up, SLUICE_F32, tokens, WIDTH, SLUICE_FIRST),
                    sluice_packed_input(gate_up, SLUICE_F32, tokens, WIDTH, SLUICE_SECOND), NULL,
                    sluice_dense_output(y, SLUICE_F32, tokens, WIDTH));
  return status == SLUICE_OK ? sluice_context_target(NULL, target) : status;
}

int main(int argc, char **argv) {
  const int tokens = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 2048;
  if (tokens < 1) return EXIT_FAILURE;
  const size_t count = (size_t)tokens * WIDTH;
  float *memory = malloc(3 * count * sizeof(float));
  if (memory == NULL) return EXIT_FAILURE;
  float *y = memory + 2 * count;

  const char *target = NULL;
  const sluice_status status = run(tokens, memory, y, &target);
  size_t right = 0;
  if (status == SLUICE_OK) {
    for (size_t i = 0; i < count; ++i) right += y[i] > 1.462116F && y[i] < 1.462118F;
    printf("silu(1) * 2 = %.6f in %zu of %zu elements, on %s\n", y[0], right, count, target);
  } else {
    fprintf(stderr, "%s\n", sluice_status_message(status));
  }
  free(memory);
  return right == count ? EXIT_SUCCESS : EXIT_FAILURE;
}
