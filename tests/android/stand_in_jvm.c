// stand_in_jvm MODEL: drives the natives as Java does, with the few functions of JNI that they
// need. The model takes and gives float[kRows][kRows][4]. It prints how many references were held.
#include <string.h>

#include "client.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

enum { kRows = 600, kWidth = 4 };

typedef struct Array {
  int length;
  void* items;
} Array;

static int held, most_held;

static void* reference(void* object) {
  if (++held > most_held) most_held = held;
  return object;
}

// It has none of the classes that declare natives, as after a shrinker.
static void* find_class(void* env, char* name) {
  return strncmp(name, "org/", 4) ? reference(strdup(name)) : NULL;
}
static void delete_reference(void) { held--; }
static int64_t yes(void) { return 1; }
static int64_t zero(void) { return 0; }
static void* as_it_is(void* env, void* object) { return object; }
static int length_of(void* env, Array* array) { return array->length; }
static void* item_of(void* env, Array* array, int at) {
  return reference((Array*)array->items + at);
}
static void get_floats(void* env, Array* array, int start, int count, float* to) {
  memcpy(to, (float*)array->items + start, count * sizeof(float));
}
static void set_floats(void* env, Array* array, int start, int count, float* from) {
  memcpy((float*)array->items + start, from, count * sizeof(float));
}
static int throw_new(void* env, const char* type, const char* message) {
  return printf("%s: %s\n", type, message);
}

static void* functions[232] = {
    [6] = find_class,   [14] = throw_new,  [17] = zero,     [23] = delete_reference,
    [32] = yes,         [33] = yes,        [51] = zero,     [169] = as_it_is,
    [170] = zero,       [171] = length_of, [173] = item_of, [205] = get_floats,
    [213] = set_floats, [228] = zero};
static void** env = functions;

static float values[kRows][kRows][kWidth];
static Array rows[kRows][kRows], planes[kRows], whole = {kRows, planes};

#define NATIVE(name, ...)                                     \
  ({                                                          \
    int64_t Java_org_tensorflow_lite_##name();                \
    Java_org_tensorflow_lite_##name(&env, NULL, __VA_ARGS__); \
  })

int main(int argc, char** argv) {
  CHECK(argc == 2);
  for (int i = 0; i < kRows; i++) {
    planes[i] = (Array){kRows, rows[i]};
    for (int j = 0; j < kRows; j++) {
      rows[i][j] = (Array){kWidth, values[i][j]};
      values[i][j][3] = -(i * kRows + j);
    }
  }
  NATIVE(TensorFlowLite_nativeDoNothing, 0);
  const int64_t errors = NATIVE(NativeInterpreterWrapper_createErrorReporter, 512);
  const int64_t model = NATIVE(NativeInterpreterWrapper_createModel, argv[1], errors);
  const int64_t self =
      NATIVE(NativeInterpreterWrapper_createInterpreter, model, errors, 2, 1, "list");
  if (!self) return 0;
  NATIVE(NativeInterpreterWrapper_allocateTensors, self, errors);
  const int64_t input = NATIVE(TensorImpl_create, self, 0, 0);
  const int64_t output = NATIVE(TensorImpl_create, self, 1, 0);
  NATIVE(TensorImpl_writeMultiDimensionalArray, input, &whole);
  NATIVE(NativeInterpreterWrapper_run, self, errors);
  NATIVE(TensorImpl_readMultiDimensionalArray, output, &whole);
  NATIVE(TensorImpl_delete, input);
  NATIVE(TensorImpl_delete, output);
  NATIVE(NativeInterpreterWrapper_delete, errors, model, self);
  for (int i = 0; i < kRows * kRows; i++) CHECK(values[i / kRows][i % kRows][3] == i);
  printf("%d references at most, %d left\n", most_held, held);
  return 0;
}
