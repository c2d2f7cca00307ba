// What the macros of TFLite and of common SDKs do to the flow of control. Their own headers are not
// read, and a file's definition of one of these names replaces ours.
// clang-format off
#define __cplusplus 201703L
#undef RESOLVER_GEN_FULL_RESOLVER

#define TF_LITE_ENSURE_STATUS(a) do { const int s_ = (a); if (s_ != 0) return s_; } while (0)
#define TF_LITE_ENSURE_OK(context, a) TF_LITE_ENSURE_STATUS(a)
#define TF_LITE_ENSURE(context, a) do { if (!(a)) return kTfLiteError; } while (0)
#define TF_LITE_ENSURE_MSG(context, a, ...) TF_LITE_ENSURE(context, a)
#define TF_LITE_ENSURE_EQ(context, a, b) TF_LITE_ENSURE(context, (a) == (b))
#define TFLITE_ABORT abort()
#define TFLITE_CHECK(a) ((a) ? 0 : abort())
#define TFLITE_CHECK_EQ(a, b) TFLITE_CHECK((a) == (b))
#define TFLITE_DCHECK(a) assert(a)
#define TFLITE_DCHECK_EQ(a, b) assert((a) == (b))
#define ESP_ERROR_CHECK(a) TFLITE_CHECK_EQ(a, 0)
#define assert(a) (NDEBUG ? 0 : TFLITE_CHECK(a))

#define TF_LITE_MICRO_TESTS_BEGIN
#define TF_LITE_MICRO_TESTS_END
#define TF_LITE_MICRO_TEST(name) void name()
#define TF_LITE_REMOVE_VIRTUAL_DELETE
#define ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))

#define __attribute__(...)
#define alignas(...)
#define DMAMEM
#define DRAM_ATTR
#define EXT_RAM_ATTR
#define EXT_RAM_BSS_ATTR
#define IRAM_ATTR
#define PROGMEM
